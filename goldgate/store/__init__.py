"""Where everything is kept: a folder or an S3 prefix."""

from goldgate.store.records import DEFAULT_LOCATION, Store, key_part, now, open_store

__all__ = ["DEFAULT_LOCATION", "Store", "key_part", "now", "open_store"]
