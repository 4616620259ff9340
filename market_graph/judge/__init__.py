"""A window and an amount to a verdict."""
