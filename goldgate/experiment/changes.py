"""What differs between a run and its baseline."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from goldgate.experiment.history import load_run
from goldgate.experiment.run import AgentVersion, Run
from goldgate.experiment.snapshots import Snapshot, contents
from goldgate.gate.evidence import Evidence
from goldgate.gate.wording import count
from goldgate.project import DEFAULT_AGENT
from goldgate.store import Store

_LISTED = 8
_DIFFED_BYTES = 200_000


def _snapshots(store: Store, old: AgentVersion | None, new: AgentVersion) -> tuple[Snapshot, Snapshot] | None:
    if old is None or old.snapshot is None or new.snapshot is None:
        return None
    return store.read(old.snapshot, Snapshot), store.read(new.snapshot, Snapshot)


def _differing(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))


def _edits(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name in _differing(old, new):
        before, after = old.get(name), new.get(name)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from _edits(before, after, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name} {'unset' if before is None else before} → {'unset' if after is None else after}"


def _line(title: str, items: list[str]) -> list[str]:
    more = f", and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
    return [f"{title}: {', '.join(items[:_LISTED])}{more}"] if items else []


def agent_changes(store: Store, agents: Mapping[str, AgentVersion], baselines: Mapping[str, AgentVersion]) -> list[str]:
    lines = []
    for name, version in agents.items():
        if pair := _snapshots(store, baselines.get(name), version):
            old, new = pair
            tools = [{str(schema.get("name")): schema for schema in each.tool_schemas} for each in pair]
            own = [
                *_line("Settings", list(_edits(old.settings, new.settings))),
                *_line("Files", _differing(old.defining(new.outputs), new.defining(old.outputs))),
                *_line(
                    "Files outside the project", [p for p in _differing(old.outside, new.outside) if p in old.outside]
                ),
                *_line("Installed code of its own", _differing(old.installed, new.installed)),
                *_line("Tool schemas", _differing(*tools)),
                *_line("Secret files, of which both sides use today's", _differing(old.secrets, new.secrets)),
                *_line("Packages, of which both sides use today's", list(_edits(old.packages, new.packages))),
            ]
            lines += own if name == DEFAULT_AGENT else [f"{name}: {line}" for line in own]
    return lines


def setup_changes(then: Run, today: Mapping[str, Any], rules: Mapping[str, Any]) -> list[str]:
    """`today` holds the version fields of `Run`."""
    titles = {
        "dataset_version": "Dataset",
        "world_version": "Tools",
        "grader_version": "Evaluators",
        "judge_version": "Judge",
    }
    lines = [
        f"{title}: {getattr(then, name) or 'none'} → {today[name] or 'none'}"
        for name, title in titles.items()
        if getattr(then, name) != today[name]
    ]
    return lines + _line("Gate rules", rule_changes(then, rules))


def removed_checks(store: Store, baselines: Mapping[str, AgentVersion], evidence: Evidence) -> list[str]:
    """Both sides are now graded without them, so what they guarded can break unseen."""
    then = [load_run(store, version.run_id) for version in baselines.values() if version.run_id]
    removed = {name for run in then if run.agents.keys() == baselines.keys() for name in run.metrics.scores}
    for own in chain(evidence.candidate.values(), evidence.baseline.values()):
        if removed:
            removed.difference_update(*(result.scores for result in own))
    return sorted(removed)


def rule_changes(then: Run, rules: Mapping[str, Any]) -> list[str]:
    """Waivers are only counted, since one may name a holdout case."""
    waivers = len(_differing(then.gate.get("waivers", {}), rules.get("waivers", {})))
    edits = list(_edits(then.gate | {"waivers": None}, {**rules, "waivers": None}))
    return edits + [f"waivers of {count(waivers, 'case')}"] * bool(waivers)


def file_diffs(store: Store, run: Run) -> list[tuple[str, str]]:
    """A unified diff of each text file that differs between the baseline's snapshot and the candidate's."""
    import difflib

    diffs = {}
    for name, version in run.agents.items():
        pair = _snapshots(store, run.baselines.get(name), version)
        paths = _differing(pair[0].defining(pair[1].outputs), pair[1].defining(pair[0].outputs)) if pair else []
        if not pair or not paths:
            continue
        stored = [contents(store, snapshot) for snapshot in pair]
        for path in paths[:50]:
            sides = [files[path].data if path in files else b"" for files in stored]
            withheld = any(path in each.files and path not in files for each, files in zip(pair, stored, strict=True))
            if withheld or any(b"\0" in data or len(data) > _DIFFED_BYTES for data in sides):
                diffs[path] = "Not shown: it is large, is not text, or holds a credential."
            else:
                old, new = (data.decode(errors="replace").splitlines() for data in sides)
                diffs[path] = "\n".join(difflib.unified_diff(old, new, "baseline", "candidate", lineterm=""))
    return list(diffs.items())
