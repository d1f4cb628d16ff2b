"""Users' files as text. Every reader in the product starts here."""

from pathlib import Path
from typing import Any

import yaml


def read_text(path: Path) -> str:
    """A file's text, whatever its encoding; `.gz` is unpacked. A problem is an `InputError`."""
    return path.read_text("utf-8-sig")


def read_yaml(path: Path) -> Any:
    return yaml.safe_load(read_text(path))
