"""Where a golden set comes from: the `dataset:` section of goldgate.yaml."""

from pathlib import Path

from goldgate.settings import Settings


class DatasetSource(Settings):
    """`dataset: cases.csv` is short for `dataset: {path: cases.csv}`."""

    path: str | None = None

    def local_paths(self, root: Path) -> list[Path]:
        """Its files and folders. They are no part of an agent's snapshot."""
        return [root / self.path] if self.path else []
