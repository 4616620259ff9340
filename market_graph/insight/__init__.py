"""From a flag to a decision: which flags, why, whom to tell, and with which settings.

Everything here only reads. Each result has a `record()`: its JSON form, with money as text.
"""

INVITATIONS_PER_FLAG = 20
INVITATIONS_PER_RECIPIENT = 3
