"""Importing the user's modules from a project folder."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from goldgate.errors import InputError, describe
from goldgate.hashing import file_hash

_loaded: dict[str, tuple[Path, str | None]] = {}
"""The project modules that `load` has imported, each with its folder and its file's hash."""


def load(reference: str, root: Path) -> Any:
    """The module or object that `module` or `module:name` names; `folder/file.py` serves as a module too."""
    module_name, _, attribute = reference.partition(":")
    module_name = module_name.removesuffix(".py").removeprefix("./").replace("/", ".")
    _forget_outdated(root)
    if sys.path[:1] != [str(root)]:
        sys.path.insert(0, str(root))
    known = set(sys.modules)
    importlib.invalidate_caches()
    # Cached bytecode is matched by size and whole seconds, so a quick edit could run as the old code.
    writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        found: Any = importlib.import_module(module_name)
        for part in filter(None, attribute.split(".")):
            found = getattr(found, part)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {reference!r} from {root}: {describe(error)}") from error
    finally:
        sys.dont_write_bytecode = writing
        for name in [name for name in set(sys.modules) - known if _is_under(sys.modules[name], root)]:
            _loaded[name] = (root, _stamp(sys.modules[name]))
    return found


def _stamp(module: Any) -> str | None:
    place = getattr(module, "__dict__", {}).get("__file__")
    return file_hash(Path(place)) if place else None


def _forget_outdated(root: Path) -> None:
    """A process that lives on, such as the dashboard, must not answer from another project's code or from old code."""
    if any(then != (root, _stamp(sys.modules.get(name))) for name, then in _loaded.items()):
        for name, (folder, _) in _loaded.items():
            sys.modules.pop(name, None)
            sys.path[:] = [entry for entry in sys.path if entry != str(folder)]
        _loaded.clear()


@contextmanager
def kept_apart(root: Path) -> Iterator[None]:
    """What is imported from `root` inside the block is forgotten after it, so another folder may use the same names."""
    path, known = sys.path[:], set(sys.modules)
    try:
        yield
    finally:
        for name in [name for name in set(sys.modules) - known if _is_under(sys.modules[name], root)]:
            del sys.modules[name]
            _loaded.pop(name, None)
        sys.path[:] = path


def _is_under(module: Any, root: Path) -> bool:
    attributes = getattr(module, "__dict__", {})
    place = attributes.get("__file__") or next(iter(attributes.get("__path__") or ()), None)
    if not place or attributes.get("__name__", "").partition(".")[0] == "goldgate":
        return False
    return Path(place).is_relative_to(root) and "site-packages" not in Path(place).parts
