"""An agent as it was: its files, settings and tool schemas, with no secrets. A baseline runs from one."""

import fnmatch
import json
import os
import re
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from goldgate.agents.settings import AgentSettings
from goldgate.credentials import dotenv_variables, own_credentials
from goldgate.errors import InputError
from goldgate.experiment.packages import installed_agent_code, package_versions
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
_SECRET_OR_PLACE = re.compile(
    "(?i)KEY|TOKEN(?!S)|SECRET|PASS|AUTH|CRED|_PAT$|(^|_)(HOST|PORT|USER|USERNAME|REGION|PROFILE)$|LOG_"
)
_CODE_OR_PROMPT = _any_of("*prompt*.md", "*prompt*.txt", "*.py", "*.[cm][jt]s", "*.[jt]s", "*.sh", "*.rb", "*.go",
                          "*.java", "*.php", "*.j2", "*.jinja", "*.yaml", "*.yml", "*.toml")  # fmt: skip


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
    installed: dict[str, str] = {}
    """The hash of each installed copy of its own code."""
    variables: dict[str, str] = {}
    """A few bits of the hash of each `.env` setting that is neither a secret nor a place, such as MODEL."""
    folders: list[str] = []
    """An agent may expect one that holds no stored file, such as `logs`."""

    @property
    def is_code(self) -> bool:
        return "python" in self.settings or "command" in self.settings

    def defining(self, other_outputs: Iterable[str] = ()) -> dict[str, str]:
        outputs = {*self.outputs, *other_outputs}
        return {path: sha for path, sha in self.files.items() if path not in outputs}

    @property
    def version(self) -> str:
        return fingerprint([self.settings, self.tool_schemas, self.defining(), self.outside | self.installed])

    def changed_variables(self, root: Path) -> list[str]:
        """One that today's files lack is no change: a CI job sets it in the environment."""
        todays = _variables(root) if self.variables else {}
        return [name for name, bits in self.variables.items() if todays.get(name, bits) != bits]

    def same_agent(self, other: "Snapshot", root: Path) -> bool:
        """Whether today's snapshot, `self`, is of the same agent as an earlier one."""
        return (
            (self.settings, self.tool_schemas, self.installed) == (other.settings, other.tool_schemas, other.installed)
            and not other.changed_variables(root)
            and self.defining(other.outputs) == other.defining(self.outputs)
            and all(file_hash(root / path) == sha for path, sha in other.outside.items())
        )


class Listing(NamedTuple):
    files: list[str]
    linked: list[str]
    """The places where today's stand in."""
    folders: list[str]


class Content(msgspec.Struct):
    data: bytes
    executable: bool


def capture(project: Project, agent: AgentSettings | None, tool_schemas: list[dict[str, Any]]) -> Snapshot:
    """Stores today's files, unless the store has them. With no `agent`, it is the whole project."""
    root, named = project.root, agent.defining_files if agent else None
    paths, linked, folders = project_files(project) if named is None else (named, [], [])
    files = {path: sha for path in sorted(paths) if (sha := file_hash(root / path))}
    settings = _portable(agent.model_dump(mode="json", exclude_defaults=True) if agent else {}, root)
    snapshot = Snapshot(
        _without_secrets(settings, root),
        tool_schemas,
        files,
        f"snapshots/files/{fingerprint(files)}.json.gz",
        linked,
        {path: sha[:3] for path in linked if _SECRET.match(Path(path).name) and (sha := file_hash(root / path))},
        sorted(known_outputs(project) & set(files)) if named is None else [],
        packages=package_versions(),
        installed=installed_agent_code(root, settings.get("python")) if named is None else {},
        variables=_variables(root) if named is None else {},
        folders=folders,
    )
    if not project.store.backend.exists(snapshot.bundle):
        project.store.write(snapshot.bundle, _bundle(root, files))
    return snapshot


def _variables(root: Path) -> dict[str, str]:
    settings = ((name, value) for name, value in dotenv_variables(root) if not re.match(r"[/~]|.*://", value))
    return {name: fingerprint(value)[:3] for name, value in settings if not _SECRET_OR_PLACE.search(name)}


def with_observations(project: Project, snapshot: Snapshot, read: set[tuple[str, str]], wrote: set[str]) -> Snapshot:
    """Adds what only running the agent could show: the files that it writes, and those it reads from outside."""
    root, outside = project.root, {}
    named = [os.path.abspath(root / word) for word in snapshot.settings.get("command", ()) if len(word) < 250]
    for path, sha in [*((path, None) for path in named), *sorted(read)]:
        relative = os.path.relpath(path, root)
        if not relative.startswith("../") or path in wrote or relative in snapshot.files or is_installed(path):
            continue
        private = any(part != ".." and (part[0] == "." or _SECRET.match(part)) for part in Path(relative).parts)
        if not private and os.path.isfile(path):
            outside[relative] = sha or file_hash(Path(path))
    outputs = {os.path.relpath(path, root) for path in wrote} & set(snapshot.files)
    return msgspec.structs.replace(
        snapshot,
        outputs=sorted({*snapshot.outputs, *outputs}),
        outside={path: sha for path, sha in sorted(outside.items()) if sha},
    )


def edited_since(project: Project, snapshots: Iterable[Snapshot], read: set[tuple[str, str]]) -> list[str]:
    """The files that the agent has read, and that were not as they were captured, then or now.

    The snapshots must have their observations. What a command reads cannot be seen, so its code and prompts count.
    """
    files: dict[str, str] = {}
    seen = {(os.path.relpath(path, project.root), sha) for path, sha in read}
    for snapshot in snapshots:
        files |= snapshot.defining() | snapshot.outside
        if "command" in snapshot.settings:
            seen |= {(path, sha) for path, sha in snapshot.defining().items() if _CODE_OR_PROMPT.match(path)}
    used = ((path, sha) for path, sha in seen if path in files)
    return sorted({path for path, sha in used if not files[path] == sha == file_hash(project.root / path)})


def contents(store: Store, snapshot: Snapshot) -> dict[str, Content]:
    return store.read(snapshot.bundle, dict[str, Content])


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


def project_files(project: Project) -> Listing:
    """What may define an agent written in code."""
    root, settings = project.root, project.settings
    ignored = _any_of(*(pattern.strip("/") for pattern in settings.snapshot_ignore))
    todays = {project.file, *(settings.dataset.local_paths(root) if settings.dataset else ())}
    todays = {Path(os.path.abspath(path)) for path in todays if path}
    redirected = {(status.st_dev, status.st_ino) for status in map(os.fstat, (1, 2))}
    files, linked, folders, total = [], [], [], 0
    waiting = [root]
    while waiting:
        for path in waiting.pop().iterdir():
            relative = str(path.relative_to(root))
            if _CLUTTER.match(path.name) or not os.access(path, os.R_OK) or not relative.isprintable():
                continue
            status = path.stat()
            identity, is_folder = (status.st_dev, status.st_ino), stat.S_ISDIR(status.st_mode)
            if is_folder and (str(path) == project.store.location or (path / "pointers" / "datasets").exists()):
                continue
            installed = is_folder and (path.name == "node_modules" or (path / "pyvenv.cfg").exists())
            secret = _SECRET.match(path.name) and not (is_folder and (path / "__init__.py").exists())
            if installed or secret or path in todays or ignored.match(relative):
                linked.append(relative)
            elif is_folder:
                if not (path.is_symlink() and _leads_back(path)):
                    folders.append(relative)
                    waiting.append(path)
            elif identity in redirected:
                remember_outputs(project, [str(path)])
            elif stat.S_ISREG(status.st_mode):
                files.append(relative)
                total += status.st_size if status.st_size <= MAX_STORED_FILE_BYTES else 0
            if len(files) + len(folders) > MAX_FILES or total > MAX_BYTES:
                raise InputError(
                    f"{root} holds over {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB, too much for a snapshot of the"
                    " agent. List the folders that do not define it under `snapshot_ignore`."
                )
    return Listing(files, sorted(linked), sorted(folders))


def _leads_back(link: Path) -> bool:
    """Whether following it would go round in a circle."""
    target = link.resolve()
    return any(parent.resolve().is_relative_to(target) for parent in link.parents)


def _bundle(root: Path, files: dict[str, str]) -> dict[str, Content]:
    from goldgate.production.redaction.secrets import find_credentials

    in_use = own_credentials(root)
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


def _without_secrets(settings: dict[str, Any], root: Path) -> dict[str, Any]:
    """Settings are stored, and shown in every report."""
    if http := settings.get("http"):
        http.pop("baseline_url", None)  # a fact of the day it is used, not of this version
        address, _, query = http["url"].partition("?")
        http["url"] = f"{address}?{fingerprint(query)}" if query else address
    if settings.keys() - {"python"}:
        from goldgate.production.redaction.secrets import find_credentials

        # A decoy key in a prompt is how leaks are tested.
        models = [{**own, "system": None} for own in settings.values() if isinstance(own, dict)]
        words = re.sub(r"(?i)--\S*(key|token|secret|password)[ =]", "secret=", " ".join(settings.get("command", ())))
        if find_credentials(f"{words} {json.dumps(models)}") or any(
            key in str(settings) for key in own_credentials(root)
        ):
            raise InputError(
                "The agent's settings in goldgate.yaml hold a credential, and settings are stored with each run. "
                "Pass it in an environment variable."
            )
    return settings
