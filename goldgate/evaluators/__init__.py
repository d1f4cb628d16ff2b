"""Functions from a case and a trace to a score."""
