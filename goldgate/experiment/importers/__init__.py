"""Recorded runs of other tools. A format is one module here with a `FORMAT` name and a `read` function."""
