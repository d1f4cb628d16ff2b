"""An agent as it was: its files, settings and tool schemas, with no secrets. A baseline runs from one."""

import fnmatch
import os
import re
import site
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from goldgate.agents.settings import AgentSettings
from goldgate.credentials import own_credentials
from goldgate.errors import InputError
from goldgate.experiment.watch import is_installed
from goldgate.hashing import digest, file_hash, fingerprint
from goldgate.project import Project
from goldgate.store import Store

MAX_FILES = 20_000
MAX_BYTES = 200_000_000
MAX_STORED_FILE_BYTES = 5_000_000


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE)


_CLUTTER = _any_of(".git", ".hg", ".goldgate", "__pycache__", ".*_cache", ".tox", ".nox", ".idea", ".vscode",
                   ".hypothesis", ".DS_Store", "*.pyc", "*.log", "nohup.out", "*.sw[op]", "*~", "~$*")  # fmt: skip
_SECRET = _any_of(".env*", "*.env", "*.pem", "*.key", "*.p12", "*.pfx", "id_rsa*", "id_ed25519*", "id_ecdsa*", ".netrc",
                  ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".aws", ".ssh", ".secrets*", "secrets", "token",
                  "credentials", "*.token", "*.secret", *(f"{stem}.{kind}" for stem in
                  ("secret", "secrets", "credentials", "token", "*[-_]token", "*api[-_]key", "service[-_]account*")
                  for kind in ("txt", "json", "yaml", "yml", "toml", "ini")))  # fmt: skip


class CannotRestore(Exception):
    """The snapshot cannot run as it was. The message says why."""


class Snapshot(msgspec.Struct, omit_defaults=True):
    """Paths are relative to the project folder."""

    settings: dict[str, Any]
    tool_schemas: list[dict[str, Any]]
    files: dict[str, str]
    """The hash of each. Large files and those that hold a credential are known by it alone."""
    bundle: str
    """The key of the files' contents."""
    linked: list[str] = []
    """Secrets, the golden set and installed packages: today's stand in for them."""
    secrets: dict[str, str] = {}
    """A few bits of each secret file's hash: enough to see a change, too few to test a guess."""
    outputs: list[str] = []
    """Files that runs write, which are no part of what the agent is."""
    outside: dict[str, str] = {}
    """The hash of each file outside the project that it read."""
    packages: dict[str, str] = {}

    def defining(self, other_outputs: Iterable[str] = ()) -> dict[str, str]:
        outputs = {*self.outputs, *other_outputs}
        return {path: sha for path, sha in self.files.items() if path not in outputs}

    @property
    def version(self) -> str:
        return fingerprint([self.settings, self.tool_schemas, self.defining(), self.outside])

    def same_agent(self, other: "Snapshot", root: Path) -> bool:
        """Whether today's snapshot, `self`, is of the same agent as an earlier one."""
        return (
            (self.settings, self.tool_schemas) == (other.settings, other.tool_schemas)
            and self.defining(other.outputs) == other.defining(self.outputs)
            and all(file_hash(root / path) == sha for path, sha in other.outside.items())
        )


class Content(msgspec.Struct):
    data: bytes
    executable: bool


def capture(project: Project, agent: AgentSettings | None, tool_schemas: list[dict[str, Any]]) -> Snapshot:
    """Stores today's files, unless the store has them. With no `agent`, it is the whole project."""
    root, named = project.root, agent.defining_files if agent else None
    paths, linked = project_files(project) if named is None else (named, [])
    files = {path: sha for path in sorted(paths) if (sha := file_hash(root / path))}
    settings = _portable(agent.model_dump(mode="json", exclude_defaults=True) if agent else {}, root)
    settings.get("http", {}).pop("baseline_url", None)  # a fact of the day it is used, not of this version
    snapshot = Snapshot(
        settings,
        tool_schemas,
        files,
        f"snapshots/files/{fingerprint(files)}.json.gz",
        linked,
        {path: sha[:3] for path in linked if _SECRET.match(Path(path).name) and (sha := file_hash(root / path))},
        sorted(known_outputs(project) & set(files)) if named is None else [],
        packages=_packages(),
    )
    if not project.store.backend.exists(snapshot.bundle):
        project.store.write(snapshot.bundle, _bundle(root, files))
    return snapshot


def with_observations(project: Project, snapshot: Snapshot, read: Iterable[str], wrote: set[str]) -> Snapshot:
    """Adds what only running the agent could show: the files that it writes, and those it reads from outside."""
    root, outside = project.root, {}
    named = [os.path.abspath(root / word) for word in snapshot.settings.get("command", ()) if len(word) < 250]
    for path in {*read, *named} - wrote:
        relative = os.path.relpath(path, root)
        private = any(part != ".." and (part[0] == "." or _SECRET.match(part)) for part in Path(relative).parts)
        if relative.startswith("../") and relative not in snapshot.files and not private and not is_installed(path):
            outside[relative] = file_hash(Path(path))
    outputs = {os.path.relpath(path, root) for path in wrote} & set(snapshot.files)
    return msgspec.structs.replace(
        snapshot,
        outputs=sorted({*snapshot.outputs, *outputs}),
        outside={path: sha for path, sha in sorted(outside.items()) if sha},
    )


def edited_since(project: Project, snapshots: Iterable[Snapshot], read: set[str]) -> list[str]:
    """The captured files that the agent has read, and that are no longer as they were captured."""
    files = {path: sha for snapshot in snapshots for path, sha in snapshot.defining().items()}
    used = {os.path.relpath(path, project.root) for path in read} & set(files)
    return sorted(path for path in used if file_hash(project.root / path) != files[path])


def contents(store: Store, snapshot: Snapshot) -> dict[str, Content]:
    return store.read(snapshot.bundle, dict[str, Content])


@contextmanager
def restored(project: Project, snapshot: Snapshot) -> Iterator[Path]:
    """The project folder as it was, in a temporary place."""
    import tempfile

    today, stored = project.root, contents(project.store, snapshot)
    withheld = {path: sha for path, sha in snapshot.files.items() if path not in stored}
    changed = [path for path, sha in (withheld | snapshot.outside).items() if file_hash(today / path) != sha]
    for path in changed:
        if path in snapshot.outside:
            raise CannotRestore(f"it reads {path}, outside the project, which has changed; move it into the project")
        # A Python agent is stopped only if it opens the file; what another program opens cannot be seen.
        if path not in snapshot.outputs and ("python" not in snapshot.settings or path.endswith(".py")):
            raise CannotRestore(f"{path} has changed, and was not stored because it is large or holds a credential")
    with tempfile.TemporaryDirectory(prefix="goldgate-", ignore_cleanup_errors=True) as scratch:
        # As deep as the original, so that `../prompts` still leads somewhere inside the scratch folder.
        root = Path(scratch).resolve() / today.relative_to(today.anchor)
        root.mkdir(parents=True, exist_ok=True)
        for path in {*stored, *withheld, *snapshot.outside, *snapshot.linked} - set(changed):
            place = Path(os.path.normpath(root / path))
            if not place.is_relative_to(Path(scratch).resolve()):
                raise CannotRestore(f"its file {path} lies too far above the project folder")
            place.parent.mkdir(parents=True, exist_ok=True)
            if path in stored:
                place.write_bytes(stored[path].data)
                place.chmod(0o700 if stored[path].executable else 0o600)
            elif path.endswith((".js", ".mjs", ".cjs", ".ts", ".py")) and (today / path).is_file():
                place.write_bytes((today / path).read_bytes())  # through a link it would import today's neighbours
            elif (today / path).exists():
                place.symlink_to(today / path)
        yield root


def remember_outputs(project: Project, paths: Iterable[str]) -> None:
    """Notes project files that a run writes (an agent's log, redirected output), so they change no version."""
    inside = [os.path.relpath(path, project.root) for path in paths if Path(path).is_relative_to(project.root)]
    if inside and project.store.work_dir and (new := set(inside) - known_outputs(project)):
        project.store.work_dir.mkdir(parents=True, exist_ok=True)
        with _outputs_file(project).open("a", encoding="utf-8") as file:
            file.writelines(f"{path}\n" for path in new)


def _outputs_file(project: Project) -> Path:
    return Path(project.store.work_dir or os.devnull, f"outputs-{fingerprint(str(project.root))}.txt")


def known_outputs(project: Project) -> set[str]:
    with suppress(OSError):
        return set(_outputs_file(project).read_text("utf-8").splitlines())
    return set()


def project_files(project: Project) -> tuple[list[str], list[str]]:
    """The files that may define an agent written in code, and the places where today's stand in."""
    root, settings = project.root, project.settings
    ignored = _any_of(*(pattern.strip("/") for pattern in settings.snapshot_ignore))
    todays = {project.file, *(settings.dataset.local_paths(root) if settings.dataset else ())}
    todays = {Path(os.path.abspath(path)) for path in todays if path}
    redirected = {(status.st_dev, status.st_ino) for status in map(os.fstat, (1, 2))}
    files, linked, visited, total = [], [], set(), 0
    folders = [root]
    while folders:
        for path in folders.pop().iterdir():
            relative = str(path.relative_to(root))
            if _CLUTTER.match(path.name) or not os.access(path, os.R_OK) or not relative.isprintable():
                continue
            status = path.stat()
            identity, is_folder = (status.st_dev, status.st_ino), stat.S_ISDIR(status.st_mode)
            if is_folder and (str(path) == project.store.location or (path / "pointers" / "datasets").exists()):
                continue
            installed = is_folder and (path.name == "node_modules" or (path / "pyvenv.cfg").exists())
            if installed or path in todays or _SECRET.match(path.name) or ignored.match(relative):
                linked.append(relative)
            elif is_folder and identity not in visited:
                visited.add(identity)
                folders.append(path)
            elif identity in redirected:
                remember_outputs(project, [str(path)])
            elif stat.S_ISREG(status.st_mode):
                files.append(relative)
                total += status.st_size if status.st_size <= MAX_STORED_FILE_BYTES else 0
            if len(files) > MAX_FILES or total > MAX_BYTES:
                raise InputError(
                    f"{root} holds over {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB, too much for a snapshot of the"
                    " agent. List the folders that do not define it under `snapshot_ignore`."
                )
    return files, sorted(linked)


def _bundle(root: Path, files: dict[str, str]) -> dict[str, Content]:
    from goldgate.production.redaction.secrets import find_credentials

    in_use = own_credentials()
    bundle = {}
    for path, sha in files.items():
        if (root / path).stat().st_size <= MAX_STORED_FILE_BYTES:
            data = (root / path).read_bytes()
            text = data.decode(errors="replace")
            if digest(data).startswith(sha) and not find_credentials(text) and not any(key in text for key in in_use):
                bundle[path] = Content(data, os.access(root / path, os.X_OK))
    return bundle


def _portable(value: Any, root: Path) -> Any:
    """Settings with their absolute paths made relative, which would lead a baseline to today's files."""
    if isinstance(value, dict):
        return {key: _portable(item, root) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item, root) for item in value]
    return value.replace(f"{root}/", "./") if isinstance(value, str) else value


def _packages() -> dict[str, str]:
    """From the names of the metadata folders, since opening each would take longer than a small run."""
    versions = {"python": sys.version.split()[0]}
    for folder in filter(os.path.isdir, site.getsitepackages()):
        for name in os.listdir(folder):
            if name.endswith(".dist-info"):
                package, _, version = name.removesuffix(".dist-info").partition("-")
                versions[package] = version
    return dict(sorted(versions.items()))
