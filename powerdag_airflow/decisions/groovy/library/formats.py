"""Loaded when a script first needs it."""
