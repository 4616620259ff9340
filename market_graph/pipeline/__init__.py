"""An event's way from a reader, through a store and the rule, to a flag."""
