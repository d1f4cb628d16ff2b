"""Production failures, turned into cases."""
