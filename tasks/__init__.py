"""Prefect tasks: retries, artifacts, events and shards."""
