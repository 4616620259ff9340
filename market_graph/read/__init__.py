"""Bytes to checked events."""
