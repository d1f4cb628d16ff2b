"""Objects as files in a folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from goldgate.errors import StoreError

_UNFINISHED = ".unfinished-"


class FolderBackend:
    def __init__(self, root: Path, *, ignored: bytes = b"") -> None:
        """`ignored` becomes the folder's .gitignore, with the first write."""
        self.root, self._ignored = root, ignored

    @contextmanager
    def _at(self, key: str, action: str) -> Iterator[Path]:
        try:
            yield self.root / key
        except OSError as error:
            raise StoreError(f"Cannot {action} {self.root / key}: {error.strerror}.") from error

    def get(self, key: str) -> bytes | None:
        with self._at(key, "read") as path:
            try:
                return path.read_bytes()
            except FileNotFoundError:
                return None

    def exists(self, key: str) -> bool:
        with self._at(key, "read") as path:
            return path.is_file()

    def put(self, key: str, data: bytes, *, replace: bool = False) -> bool:
        with self._at(key, "write") as path:
            if not replace and path.exists():
                return False
            path.parent.mkdir(parents=True, exist_ok=True)
            if ignored := self._ignored:
                self._ignored = b""
                self.put(".gitignore", ignored)
            draft = path.with_name(_UNFINISHED + os.urandom(8).hex())
            try:
                with draft.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                # A hard link is the atomic "create, with content, unless it exists".
                (os.replace if replace else os.link)(draft, path)
            except FileExistsError:
                return False
            finally:
                draft.unlink(missing_ok=True)
            return True

    def keys(self, prefix: str) -> list[str]:
        start = len(os.path.join(self.root, ""))

        def unless_absent(error: OSError) -> None:
            """A folder that cannot be listed must not pass for an empty one, such as "no baseline"."""
            if not isinstance(error, FileNotFoundError):
                raise error

        with self._at(prefix, "list") as path:
            return sorted(
                os.path.join(folder, name)[start:]
                for folder, _, names in os.walk(path, onerror=unless_absent)
                for name in names
                if not name.startswith(".")
            )

    def delete(self, key: str) -> None:
        with self._at(key, "delete") as path:
            path.unlink(missing_ok=True)
