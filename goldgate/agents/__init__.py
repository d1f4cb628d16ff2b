"""The things under test, and the worlds they act in."""
