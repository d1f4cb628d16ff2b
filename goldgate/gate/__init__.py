"""Release rules, and the statistics that turn trials into a verdict."""
