"""Files of recorded trials, stored as one run. Nothing is stored unless all of them can be read."""

import importlib
import pkgutil
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import msgspec
from pydantic import ValidationError

from goldgate.agents.toolbox import Toolbox, load_toolbox
from goldgate.cases import cells
from goldgate.cases.case import ALIASES, Case, case_data
from goldgate.cases.contract import checks_anything
from goldgate.cases.versions import add_cases
from goldgate.errors import InputError, field_problems
from goldgate.evaluators.grader import Grader
from goldgate.evaluators.wording import some
from goldgate.experiment import importers
from goldgate.experiment.importers.records import Record
from goldgate.experiment.recorded import record_run
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Trial
from goldgate.hashing import fingerprint
from goldgate.project import Project
from goldgate.tables import squashed

_SUFFIXES = (".json", ".jsonl", ".ndjson")
_Key = tuple[str, str]
"""A case's domain and id."""


def _format(name: str) -> ModuleType:
    modules = (
        importlib.import_module(f"{importers.__name__}.{m.name}") for m in pkgutil.iter_modules(importers.__path__)
    )
    formats = {module.FORMAT: module for module in modules if hasattr(module, "FORMAT")}
    for known, module in formats.items():
        if squashed(name) in (squashed(known), squashed(f"{known}-bench")):
            return module
    raise InputError(f"There is no format {name!r}. The formats are {', '.join(sorted(formats))}.")


def _files(paths: Iterable[Path]) -> list[Path]:
    files: dict[Path, Path] = {}
    for path in paths:
        inside = (file for file in path.rglob("[!.]*") if file.name.lower().removesuffix(".gz").endswith(_SUFFIXES))
        for file in sorted(inside) if path.is_dir() else [path]:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def _case_id(given: Any, place: str) -> str:
    """As the case will spell it. pandas writes the id 7 as 7.0 in a column that has a gap."""
    try:
        if case_id := cells.label(int(given) if isinstance(given, float) and given.is_integer() else given):
            return case_id
    except ValueError as error:
        raise InputError(f"{place}: case_id: {error}.") from None
    raise InputError(f"{place} has no case_id.")


class _Gathered:
    """The records of all files: each case's fields, and the trials, encoded so that a million fit in memory."""

    def __init__(self) -> None:
        self.fields: dict[_Key, dict[str, Any]] = {}
        self.openings: dict[_Key, tuple[str, str]] = {}
        """Where each case was first seen, and the user's first message there."""
        self.unlabelled: dict[_Key, str] = {}
        self.stateless: dict[_Key, str] = {}
        self.trials: list[tuple[_Key, bytes]] = []
        self.agents: dict[str, None] = {}

    def add_file(self, records: Iterable[Record]) -> None:
        numbered: set[tuple[_Key, int]] = set()
        for record in records:
            fields = {ALIASES.get(name, name): value for name, value in record.case.items() if value is not None}
            key = (record.domain, _case_id(fields.get("case_id", ""), record.place))
            known = self.fields.setdefault(key, {})
            for name, value in (fields | {"case_id": key[1]}).items():
                if known.setdefault(name, value) != value:
                    raise InputError(f"{record.place}: case {key[1]} has another `{name}` than in its earlier trial.")
            if record.trial is not None:
                if (key, record.trial) in numbered:
                    raise InputError(f"{record.place}: trial {record.trial} of case {key[1]} stands twice in the file.")
                numbered.add((key, record.trial))
            self.openings.setdefault(key, (record.place, record.trace.input))
            if not record.trace.error_kind and not any(score.required for score in record.scores):
                self.unlabelled.setdefault(key, record.place)
            if not record.trace.error_kind and record.trace.final_state is None:
                self.stateless.setdefault(key, record.place)
            if record.agent:
                self.agents[record.agent] = None
            self.trials.append((key, msgspec.json.encode(Trial("", "candidate", 0, record.trace, record.scores))))

    def cases(self) -> dict[_Key, Case]:
        several_domains = len({domain for domain, _ in self.fields}) > 1
        cases, problems = {}, []
        for key, fields in self.fields.items():
            place, opening = self.openings[key]
            fields = fields | {"case_id": "/".join(key)} if several_domains else fields
            try:
                cases[key] = Case.model_validate(fields if "user_goal" in fields else {"input": opening} | fields)
            except ValidationError as error:
                problems += [f"{place}: {problem}" for problem in field_problems(error)]
                continue
            if key in self.unlabelled and not checks_anything(cases[key]):
                problems.append(f"{self.unlabelled[key]}: nothing to grade by; add `passed`, `scores` or a check")
            if key in self.stateless and (cases[key].success_state or cases[key].other_state == "unchanged"):
                problems.append(f"{self.stateless[key]}: the case checks the state; add the trial's `final_state`")
        if problems:
            raise InputError("Nothing was imported:\n  " + some(problems, 30, "\n  "))
        return cases

    def graded(self, cases: dict[_Key, Case], grader: Grader | None, toolbox: Toolbox) -> Iterator[Trial]:
        decoder, counts = msgspec.json.Decoder(Trial), Counter[str]()
        for key, encoded in self.trials:
            case, trial = cases[key], decoder.decode(encoded)
            trial.case_id, trial.index = case.case_id, counts[case.case_id]
            counts[case.case_id] += 1
            if grader:
                for call in trial.trace.tool_calls:
                    if spec := toolbox.spec(call.name):
                        call.writes, call.handoff = call.writes or spec.writes, call.handoff or spec.handoff
                        call.target = call.target or list(spec.target)
                trial.scores += grader.grade(case, trial.trace)
                if grader.judge and grader.needs_judge(case, trial.trace, trial.scores):
                    trial.scores += grader.judge.grade(case, trial.trace)
            yield trial


def import_run(project: Project, format_name: str, paths: Sequence[Path]) -> Run:
    """The trials keep the source's labels as their scores. A folder stands for the JSON files under it."""
    reader, gathered = _format(format_name), _Gathered()
    for file in _files(paths):
        gathered.add_file(reader.read(file))
    source = some([path.name for path in paths])
    if not gathered.trials:
        raise InputError(f"{source} holds no {reader.FORMAT} trial.")
    if len(gathered.agents) > 1:
        names = some(list(gathered.agents))
        raise InputError(f"These trials are of several agents ({names}). Import each alone, then `goldgate compare`.")
    cases = gathered.cases()

    # Two imports are compared case by case under one version, so it must differ wherever the same id may not.
    version: list[Any] = [reader.FORMAT, sorted({domain for domain, _ in cases})]
    graded_here = getattr(reader, "GRADED_HERE", False)
    toolbox = load_toolbox(project.root, project.settings.tools if graded_here else ())
    # The recorded agent may have had other tools than the project's, so no tool name is refused as unknown.
    grader = Grader(project, Toolbox()) if graded_here else None
    try:
        if grader and (checked := [case for case in cases.values() if checks_anything(case)]):
            grader.check_cases(checked)
            version += [grader.version, sorted(fingerprint(case_data(case)) for case in checked)]
        dataset = add_cases(project.store, cases.values(), reason=f"import {source}", validate=False, move_head=False)
        return record_run(
            project,
            dataset,
            gathered.graded(cases, grader, toolbox),
            source=source,
            agent_label=next(iter(gathered.agents), paths[0].name.removesuffix(".gz").rpartition(".")[0] or source),
            grader_version=f"{reader.FORMAT}-{fingerprint(version)[:8]}",
        )
    finally:
        if grader and grader.judge:
            grader.judge.close()
