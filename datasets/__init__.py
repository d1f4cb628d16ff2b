"""Bundled golden sets with their example agents."""
