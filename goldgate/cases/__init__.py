"""Cases, the files they come from, and their versions."""
