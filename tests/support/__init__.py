"""Real servers and small builders that several test folders use."""
