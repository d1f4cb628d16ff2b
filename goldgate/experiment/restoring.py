"""Laying a snapshot out, so that the agent runs as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from goldgate.experiment.packages import installed_agent_code
from goldgate.experiment.snapshots import Snapshot, contents, known_outputs, project_files
from goldgate.hashing import file_hash
from goldgate.project import Project


class CannotRestore(Exception):
    """The snapshot cannot run as it was. The message says why."""


@contextmanager
def restored(project: Project, snapshot: Snapshot) -> Iterator[Path]:
    """The project folder as it was, in a temporary place."""
    import tempfile

    if names := snapshot.changed_variables(project.root):
        raise CannotRestore(f"{', '.join(names)} in .env has changed; move such settings to a file that is no secret")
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
        for folder in (".", *snapshot.folders):
            (root / folder).mkdir(parents=True, exist_ok=True)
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


def as_promoted(project: Project, snapshot: Snapshot) -> dict[str, str | None]:
    """The hash that each defining file had, and None for those that have been added since."""
    todays = project_files(project).files if snapshot.is_code else []
    added = set(todays) - known_outputs(project) - set(snapshot.files)
    return {**dict.fromkeys(added), **snapshot.defining()}


def reinstalled(project: Project, snapshot: Snapshot) -> list[str]:
    todays = installed_agent_code(project.root, snapshot.settings.get("python")) if snapshot.is_code else {}
    return [name for name, sha in todays.items() if snapshot.installed.get(name) != sha]
