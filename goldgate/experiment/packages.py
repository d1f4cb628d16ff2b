"""The installed packages, which no snapshot holds."""

import json
import os
import site
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from goldgate.hashing import fingerprint


def _metadata_folders() -> Iterator[str]:
    for folder in filter(os.path.isdir, site.getsitepackages()):
        yield from (os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".dist-info"))


def package_versions() -> dict[str, str]:
    """From the names of the metadata folders, since opening each would take longer than a small run."""
    versions = {"python": sys.version.split()[0]}
    for folder in _metadata_folders():
        package, _, version = os.path.basename(folder).removesuffix(".dist-info").partition("-")
        versions[package] = version
    return dict(sorted(versions.items()))


def installed_agent_code(root: Path, reference: str | None) -> dict[str, str]:
    """A hash of each package that is a copy of the agent's own code, as after `pip install .`, by its import name.

    Those are the ones built on this machine, and the one that holds the function named by `reference`.
    """
    entry = (reference or "").partition(":")[0].removeprefix("./").replace("/", ".").partition(".")[0]
    elsewhere = bool(entry) and not (root / entry).is_dir() and not (root / f"{entry}.py").exists()
    files: dict[str, list[str]] = {}
    for folder in _metadata_folders():
        if (local := _built_here(folder)) or elsewhere:
            with suppress(OSError):
                for line in Path(folder, "RECORD").read_text("utf-8").splitlines():
                    name = line.partition(",")[0].partition("/")[0].removesuffix(".py")
                    if (local or name == entry) and name.isidentifier() and name[:2] != "__" and ".pyc," not in line:
                        files.setdefault(name, []).append(line)
    return {name: fingerprint(sorted(lines)) for name, lines in sorted(files.items()) if name != "goldgate"}


def _built_here(metadata_folder: str) -> bool:
    try:
        with open(os.path.join(metadata_folder, "direct_url.json"), "rb") as file:
            url = json.load(file)["url"]
    except (OSError, ValueError, KeyError):
        return False
    return bool(url.startswith("file://")) and os.path.exists(unquote(url.removeprefix("file://")))
