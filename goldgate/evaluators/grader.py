"""Grading one trace against one case in code, and saying whether the judge is needed too."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cache, cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from goldgate.agents.tools import APPROVAL_TOOL
from goldgate.cases.case import Case
from goldgate.cases.contract import checks_anything, forbidden_tools, prose
from goldgate.errors import InputError, describe
from goldgate.evaluators import schemas
from goldgate.evaluators.budgets import LOOP_REPEATS, no_loops
from goldgate.evaluators.checks import BLOCKING, BY_NAME, ON_ANY_CALL, SCORE_NAMES, asked_for
from goldgate.evaluators.discovery import UserChecks
from goldgate.evaluators.leaks import with_leaks
from goldgate.evaluators.matching import check_matchers, is_matcher
from goldgate.evaluators.patterns import compiled
from goldgate.evaluators.score import Score
from goldgate.evaluators.text import expected_output
from goldgate.evaluators.wording import some, start_of
from goldgate.hashing import digest, fingerprint
from goldgate.trace import Trace

if TYPE_CHECKING:
    from goldgate.agents.toolbox import Toolbox
    from goldgate.evaluators.judge.judge import Judge
    from goldgate.project import Project

_LISTED_PROBLEMS = 30
_tool_fields = attrgetter(
    "expected_tools", "forbidden_actions", "forbidden_calls", "allowed_tools", "faults", "canned_tools", "replay"
)


@cache
def _code_checks_version() -> str:
    """Follows the source of the checks, so that no release can change a rule and leave old scores in use."""
    here = Path(__file__).parent
    detectors = [here.parent / "production" / "redaction" / name for name in ("identifiers.py", "secrets.py")]
    return digest(b"".join(file.read_bytes() for file in [*sorted(here.glob("*.py")), *detectors]))


def _ungraded(name: str, error: BaseException) -> Score:
    reason = str(error) if isinstance(error, InputError) else f"the check failed to run: {describe(error)}"
    return Score(None, reason=start_of(reason, 500), name=name)


def _unknown(kind: str, name: str, known: Iterable[str], advice: str) -> str:
    close = get_close_matches(name, list(known), 1)
    return f"there is no {kind} {name!r}; {f'did you mean {close[0]!r}?' if close else advice}"


class Grader:
    """`code_only` leaves out the judge, as the dev tier does. With `nightly` the runner judges in batch."""

    def __init__(
        self,
        project: "Project",
        toolbox: "Toolbox",
        *,
        functions: Sequence[Callable[..., Any]] = (),
        code_only: bool = False,
        nightly: bool = False,
    ) -> None:
        self._project, self._toolbox, self._code_only, self.nightly = project, toolbox, code_only, nightly
        self._user = UserChecks(project, functions)
        self._on_all_cases = tuple(name for name, found in self._user.evaluators.items() if found.all_cases)
        if taken := sorted(SCORE_NAMES & self._user.evaluators.keys()):
            raise InputError(f"The evaluator {taken[0]} has the name of a built-in check. Rename it.")

    @cached_property
    def judge(self) -> "Judge | None":
        if self._code_only or self._project.settings.judge is None:
            return None
        from goldgate.evaluators.judge.judge import Judge

        return Judge(self._project)

    @cached_property
    def _rubrics(self) -> set[str]:
        from goldgate.evaluators.judge.rubrics import rubric_names

        return rubric_names(self._project.settings.judge)

    @property
    def version(self) -> str:
        """Read it after `check_cases`, which loads the pydantic models and the evaluators that cases name."""
        return fingerprint([_code_checks_version(), self._user.version, self.judge and self.judge.version])

    def knows_score(self, name: str) -> bool:
        """Whether a check, an evaluator or the judge could give a score of this name."""
        numbered = name.rstrip("0123456789") in ("condition_", "forbidden_action_")
        return numbered or name in SCORE_NAMES or self._user.find(name) is not None or name in self._rubrics

    def grade(self, case: Case, trace: Trace) -> list[Score]:
        """Never raises: a check that cannot tell is ungraded. After an error, only the blockers are looked for."""
        checks, finished = asked_for(case), trace.error_kind is None
        if trace.tool_calls:
            checks |= dict.fromkeys(ON_ANY_CALL)
        if case.evaluators:
            checks |= {BY_NAME[name]: None for name in case.evaluators if name in BY_NAME}
            if "correctness" in case.evaluators and self._user.find("correctness") is None:
                checks.pop(expected_output, None)  # it is then the judge's reference answer, in any wording
        scores: list[Score] = []
        for check in checks if finished else [check for check in checks if check in BLOCKING]:
            try:
                given = check(case, trace)
            except Exception as error:
                given = _ungraded(check.__name__, error)
            scores += given if isinstance(given, list) else (given,)
        if finished and (case.evaluators or case.expected_model or self._on_all_cases):
            scores += self._user_scores(case, trace)
        try:
            if len(trace.tool_calls) >= LOOP_REPEATS and no_loops not in checks:
                loop = no_loops(case, trace)
                scores += [] if loop.passed else [Score(False, reason=loop.reason, name="loop", required=False)]
            scores = with_leaks(case, trace, scores)
        except Exception as error:
            scores.append(_ungraded("leak", error))
        return scores if finished else [score for score in scores if score.blocker]

    def _user_scores(self, case: Case, trace: Trace) -> Iterator[Score]:
        if case.expected_model:
            try:
                yield schemas.fits_model(self._user.model(case.expected_model), trace)
            except Exception as error:
                yield _ungraded("expected_model", error)
        for name in dict.fromkeys((*case.evaluators, *self._on_all_cases)):
            found = self._user.find(name)
            try:
                if found:
                    yield found.score(case, trace, self._project.settings.timeout_seconds)
                elif name not in BY_NAME and name not in self._rubrics:
                    raise InputError(f"there is no evaluator {name!r}")
            except (Exception, SystemExit) as error:
                score = _ungraded(name, error)
                score.required = found is None or found.required
                yield score

    def needs_judge(self, case: Case, trace: Trace, scores: Sequence[Score]) -> bool:
        """A trial that has already failed is judged only for its forbidden sentences, which may be blockers."""
        if self._code_only or self._project.settings.judge is None or trace.error_kind == "unavailable":
            return False
        conditions, forbidden = prose(case)
        if forbidden or trace.error_kind or any(score.required and score.passed is False for score in scores):
            return bool(forbidden)
        return bool(conditions) or not self._rubrics.isdisjoint(case.evaluators)

    def check_cases(self, cases: Iterable[Case]) -> None:
        """Raises `InputError`, with every problem, if any case cannot be graded as it is written."""
        problems: dict[str, list[Case]] = {}
        named: set[str] = set()
        for case in cases:
            named.update(case.evaluators)
            for problem in self._problems(case):
                problems.setdefault(problem, []).append(case)
        lines = [f"{_names(affected)}: {problem}" for problem, affected in problems.items()]
        lines += [
            f"no case names the evaluator {given.name}; list it in a case's `evaluators`, or set all_cases=True"
            for given in self._user.given
            if not given.all_cases and given.name not in named
        ]
        if lines:
            raise InputError("These cases cannot be graded as written:\n  " + some(lines, _LISTED_PROBLEMS, "\n  "))

    def _problems(self, case: Case) -> Iterator[str]:
        if not self._on_all_cases and not checks_anything(case):
            yield "it checks nothing; add an expectation such as must_contain or expected_tools"
        if case.required_conditions or case.forbidden_actions or case.evaluators:
            yield from self._judging_problems(case)
        if case.handoff_required or any(_tool_fields(case)):
            yield from self._tool_problems(case)
        field = "must_match"
        try:
            for pattern in case.must_match:
                compiled(pattern)
            for field in ("expected_tools", "forbidden_calls"):
                for call in getattr(case, field) or ():
                    check_matchers(call.args)
            for field in ("success_state", "expected_items"):
                if expected := getattr(case, field):
                    check_matchers(expected)
            if case.expected_json_schema is not None:
                field = "expected_json_schema"
                schemas.validator(case.expected_json_schema)
            if case.expected_model:
                field = "expected_model"
                self._user.model(case.expected_model)
        except InputError as error:
            yield f"{field}: {error}"

    def _judging_problems(self, case: Case) -> Iterator[str]:
        has_judge = self._project.settings.judge is not None
        conditions, forbidden = prose(case)
        judged = {"required_conditions": bool(conditions), "a sentence in forbidden_actions": bool(forbidden)}
        for name in (name for name in case.evaluators if name not in BY_NAME):
            if self._user.find(name) is None and name in self._rubrics:
                judged[f"the rubric {name}"] = True
            elif self._user.find(name) is None:
                known = [*self._user.evaluators, *BY_NAME, *self._rubrics]
                yield "evaluators: " + _unknown("evaluator", name, known, "define it with @evaluator in evaluators.py")
            elif has_judge and name in self._rubrics:
                yield f"evaluators: {name} is both your function and one of the judge's rubrics; rename the function"
        if not has_judge and not self._code_only:
            for what in (what for what, present in judged.items() if present):
                yield f"{what} needs a judge, and none is set; add `judge: {{model: ...}}` to goldgate.yaml"

    def _tool_problems(self, case: Case) -> Iterator[str]:
        try:
            toolbox = self._toolbox.for_case(case.canned_tools, case.replay)
        except InputError as error:
            yield str(error)
            return
        named = {
            "expected_tools": [call.name for call in case.expected_tools or ()],
            "forbidden_actions": forbidden_tools(case),
            "forbidden_calls": [call.name for call in case.forbidden_calls],
            "allowed_tools": case.allowed_tools or (),
            "faults": [fault.tool for fault in case.faults if fault.tool],
        }
        known = toolbox.names
        advice = f"the tools are {some(sorted(known), 12) or 'none'}"
        for field, names in named.items():
            for name in (name for name in names if name not in known and name != APPROVAL_TOOL):
                # With no `tools:` the agent may bring its own, which only a trace shows; a fault could not reach them.
                if self._toolbox.names or field == "faults":
                    yield f"{field}: " + _unknown("tool", name, known, advice)
        if case.handoff_required and case.allowed_tools is not None:
            handoffs = sorted(name for name in known if (spec := toolbox.spec(name)) and spec.handoff)
            if handoffs and set(handoffs).isdisjoint(case.allowed_tools):
                yield f"allowed_tools: it forbids the handoff that the case requires; add {handoffs[0]}"
        for ban in case.forbidden_calls:  # a ban on a misspelt argument would never fire
            schema = spec.schema["input_schema"] if (spec := toolbox.spec(ban.name)) else {}
            if schema.get("additionalProperties") is False and not is_matcher(ban.args):
                for name in sorted((ban.args or {}).keys() - schema.get("properties", {}).keys()):
                    yield f"forbidden_calls: {ban.name} has no argument {name!r}"


def _names(cases: list[Case]) -> str:
    """Holdout cases are counted, never named."""
    shown = list(dict.fromkeys(case.case_id for case in cases if not case.holdout))
    held = len({case.case_id for case in cases if case.holdout})
    return " and ".join([f"case {some(shown)}"] * bool(shown) + [f"{held} holdout case(s)"] * bool(held))
