"""Personal data and credentials, replaced by stand-ins."""
