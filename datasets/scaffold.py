"""Copying a bundled project for a user to edit."""

from pathlib import Path

from goldgate.errors import InputError
from goldgate.store import DEFAULT_LOCATION


def write_example(name: str, folder: Path) -> list[str]:
    """Writes all of its files or, if the folder has one of their names, none."""
    source = Path(__file__).with_name(name.replace("-", "_"))
    files = [path.relative_to(source) for path in sorted(source.rglob("*")) if path.is_file()]
    files = [path for path in files if path.name != "__init__.py" and "__pycache__" not in path.parts]
    if taken := [str(path) for path in files if (folder / path).exists()]:
        raise InputError(f"{folder.resolve()} already has {', '.join(taken)}. Name a new folder: goldgate init DIR.")
    for path in files:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes((source / path).read_bytes())
    if not (folder / ".gitignore").exists():
        (folder / ".gitignore").write_text(f"{DEFAULT_LOCATION}/\n.env\n", encoding="utf-8")
    return [str(path) for path in files]
