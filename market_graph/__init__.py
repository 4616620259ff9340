"""Flags the purchases that stand out in a buyer's social network."""

__version__ = "0.1.0"
