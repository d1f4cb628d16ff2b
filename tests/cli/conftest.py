from support.forked import cli

__all__ = ["cli"]
