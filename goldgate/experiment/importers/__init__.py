"""Recorded runs of other tools, read as runs."""
