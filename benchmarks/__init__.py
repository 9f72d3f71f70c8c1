"""Runs us and our peers on the same work. docs/performance.md has the method and the figures."""
