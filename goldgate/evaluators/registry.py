"""Users' own evaluators: the decorator, and how a function's answer becomes a Score."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any, overload

import msgspec

from goldgate.errors import InputError
from goldgate.evaluators.deadline import await_within, call_within
from goldgate.evaluators.score import Score

if TYPE_CHECKING:
    from goldgate.cases.case import Case
    from goldgate.trace import Trace

Function = Callable[..., Any]
_GIVEN = ("case", "trace", "output")

DEFINED: dict[str, "Evaluator"] = {}
"""The latest evaluator of each name in this process, which is how `evaluate` finds one that a case names."""


@dataclass(frozen=True)
class Evaluator:
    function: Function
    name: str
    parameters: tuple[str, ...]
    """Which of `case`, `trace` and `output` it takes, in order."""
    all_cases: bool = False
    required: bool = True
    threshold: float = 0.5

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The function itself, so that users can test it."""
        return self.function(*args, **kwargs)

    def score(self, case: "Case", trace: "Trace", timeout_seconds: float) -> Score:
        """Raises what the function raises, and `ValueError` for an answer that is no verdict."""
        given = {"case": case, "trace": trace, "output": trace.output}
        answer = call_within(lambda: self.function(*(given[name] for name in self.parameters)), timeout_seconds)
        if inspect.isawaitable(answer):
            answer = await_within(answer, timeout_seconds)
        score = answer if isinstance(answer, Score) else self._as_score(answer)
        # Through JSON, so that a wrong type shows now and not when the stored trial is read.
        score = msgspec.json.decode(msgspec.json.encode(score, enc_hook=_plain), type=Score)
        if isinstance(answer, Score) and answer.value is not None and not 0 <= answer.value <= 1:
            raise ValueError(f"its score's value is {answer.value}, not from 0 to 1")
        score.name, score.required = self.name, score.required and self.required
        if score.passed is not False:
            score.blocker = None
        return score

    def _as_score(self, answer: Any) -> Score:
        is_pair = isinstance(answer, tuple) and len(answer) == 2 and isinstance(answer[1], str)
        value, reason = answer if is_pair else (answer, "")
        value = _plain(value) if hasattr(value, "item") else value
        if isinstance(value, bool):
            return Score(value, reason=reason or ("" if value else "expected True, got False"))
        if isinstance(value, Real) and 0 <= (number := float(value)) <= 1:
            passed = number >= self.threshold
            return Score(
                passed, number, reason or ("" if passed else f"expected {self.threshold} or more, got {number}")
            )
        raise ValueError(
            f"it returned {answer!r:.80}, not True, False, a number from 0 to 1, one of those with a reason, or a Score"
        )


def _plain(value: Any) -> Any:
    """numpy's scalars as Python's."""
    return value.item() if hasattr(value, "item") else str(value)


def _parameters(function: Function, name: str) -> tuple[str, ...]:
    signature = inspect.signature(function).parameters.values()
    names = tuple(
        p.name for p in signature if p.kind <= p.POSITIONAL_OR_KEYWORD and (p.default is p.empty or p.name in _GIVEN)
    )
    if set(names) <= set(_GIVEN):
        return names or (("case", "trace") if any(p.kind == p.VAR_POSITIONAL for p in signature) else ())
    if len(names) == 2 and names[0] not in ("trace", "output") and names[1] not in ("case", "output"):
        return ("case", "trace")
    raise InputError(f"The evaluator {name} takes ({', '.join(names)}). Name its parameters case, trace or output.")


@overload
def evaluator(function: Function, /) -> Evaluator: ...
@overload
def evaluator(
    *, name: str | None = None, all_cases: bool = False, required: bool = True, threshold: float = 0.5
) -> Callable[[Function], Evaluator]: ...
def evaluator(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    all_cases: bool = False,
    required: bool = True,
    threshold: float = 0.5,
) -> Evaluator | Callable[[Function], Evaluator]:
    """Makes a check of a function, sync or async, that takes any of `case`, `trace` and `output`.

    It returns True or False, a number from 0 to 1 that passes at `threshold`, either of those with a reason, or a
    `Score`. It grades the cases that name it in `evaluators`, or every case with `all_cases`. With `required=False`
    it is measured and decides nothing.
    """

    def define(function: Function) -> Evaluator:
        called = name or str(getattr(function, "__name__", type(function).__name__))
        DEFINED[called] = Evaluator(function, called, _parameters(function, called), all_cases, required, threshold)
        return DEFINED[called]

    return define if function is None else define(function)
