"""Production trace formats and their ingestion."""
