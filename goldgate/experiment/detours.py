"""The ways that lead a baseline out of its snapshot and back to today's files, other than opening them."""

import os
import re
import site
import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path, PurePath

from goldgate.hashing import file_hash

_MOVED_BY_COMMANDS = ("PATH", "PYTHONPATH", "NODE_PATH")


class Detours:
    def __init__(self, today: str, snapshot: str, promoted: Mapping[str, str | None]) -> None:
        self._today, self._snapshot, self._promoted = Path(today), Path(snapshot), promoted
        # Not inside a longer path: the snapshot's own ends in today's.
        self._mention = re.compile(
            r"(?<![\w.-])" + re.escape(str(self._today)) + r"""(?:/[^\s"'`:,;)\\]*|(?![\w.-]))"""
        )
        self._kept = {str(place) for path, sha in promoted.items() if sha for place in (path, *PurePath(path).parents)}

    def redirect(self, *, is_command: bool) -> None:
        """Points the import path and the environment at the snapshot, for this process and for its children."""
        editable = [folder for folder in self._editable_folders() if self._moved(folder) != folder]
        sys.path[:] = map(self._moved, [*sys.path, *editable])
        if editable:
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), *editable]))
        for name in os.environ.keys() - (_MOVED_BY_COMMANDS if is_command else ()):
            os.environ[name] = os.pathsep.join(map(self._moved, os.environ[name].split(os.pathsep)))

    def changed_file_named_in(self, text: str) -> str | None:
        """Where `text` holds an absolute path to a file that has changed, or to a folder with one."""
        for mention in dict.fromkeys(self._mention.findall(text)):
            for path in self._changed:
                if (self._today / path).is_relative_to(mention):
                    return str(self._today / path)
        return None

    @cached_property
    def open_to_children(self) -> str | None:
        """A changed file of today's that a child process is led to, by the snapshot's text or a workspace link."""
        files = (self._snapshot / path for path, sha in self._promoted.items() if sha and not path.endswith(".md"))
        texts = (file.read_text(errors="replace") for file in files if file.is_file() and not file.is_symlink())
        packages = [*self._today.glob("node_modules/*"), *self._today.glob("node_modules/@*/*")]
        links = "\n".join(str(package.resolve()) for package in packages if package.is_symlink())
        return next(filter(None, map(self.changed_file_named_in, texts)), None) or self.changed_file_named_in(links)

    @cached_property
    def _changed(self) -> list[str]:
        return [path for path, sha in self._promoted.items() if file_hash(self._today / path) != sha]

    def _moved(self, entry: str) -> str:
        if not entry.startswith("/"):
            return entry
        relative = os.path.relpath(os.path.realpath(entry), self._today)
        return str(self._snapshot / relative) + "/" * entry.endswith("/") if relative in self._kept else entry

    def _editable_folders(self) -> Iterator[str]:
        """What `pip install -e` has put on the import path, here or in an environment of the project's own."""
        own = [env.parent.glob("lib/python*/site-packages") for env in self._today.glob("*/pyvenv.cfg")]
        for folder in {*map(Path, site.getsitepackages()), *(folder for found in own for folder in found)}:
            for file in folder.glob("*.pth"):
                yield from file.read_text(errors="replace").splitlines()
            for file in folder.glob("__editable__*finder.py"):
                yield from map(os.path.dirname, self._mention.findall(file.read_text(errors="replace")))
