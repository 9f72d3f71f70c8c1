"""Groovy text to a syntax tree."""
