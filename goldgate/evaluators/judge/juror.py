"""One model of a judge: asking it, with a bounded retry when its reply is unusable."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from goldgate.agents.models import Model
from goldgate.agents.settings import ModelEndpoint
from goldgate.errors import Unavailable
from goldgate.evaluators.judge.allowance import Allowance
from goldgate.evaluators.judge.cache import AnswerCache, Hearing
from goldgate.evaluators.judge.prompt import Question, UnusableReply, quoted
from goldgate.evaluators.judge.settings import JudgeSettings
from goldgate.hashing import digest

if TYPE_CHECKING:
    from goldgate.project import Project

ATTEMPTS = 2
_MOST_TOKENS = 16_000  # more may outlast the ten minutes that a call has when it is not streamed


def total_cost(costs: Iterable[float | None]) -> float | None:
    """Unknown when any part is."""
    parts = list(costs)
    return None if None in parts else sum(part or 0.0 for part in parts)


def open_model(project: "Project", endpoint: ModelEndpoint) -> Model:
    return Model(
        endpoint, work_dir=project.store.work_dir, limits=project.settings.limits, costs=project.settings.costs
    )


class Juror:
    def __init__(
        self,
        endpoint: ModelEndpoint,
        seat: int,
        project: "Project",
        settings: JudgeSettings,
        cache: AnswerCache,
        allowance: Allowance,
    ) -> None:
        """`seat` keeps apart the answers of a model that sits on a panel twice."""
        self.endpoint, self.seat, self.name, self.cache = endpoint, seat, endpoint.model, cache
        self.model, self._most_characters = open_model(project, endpoint), settings.max_trace_characters
        self.allowance = allowance

    def can_read(self, question: Question) -> bool:
        return len(question.data) <= self._most_characters

    def options(self, question: Question, attempt: int = 1) -> dict[str, Any]:
        """The budget leaves room for thinking, and grows with each attempt in case it ran out."""
        return {"schema": question.schema, "max_tokens": min(_MOST_TOKENS, attempt * (2000 + 400 * len(question.ids)))}

    def ask(self, question: Question) -> Hearing:
        if not self.can_read(question):
            size = f"{len(question.data):,} characters, over `judge.max_trace_characters` ({self._most_characters:,})"
            return Hearing(None, problem=f"the trace has {size}, and is never cut")
        costs, problem = [], ""
        for attempt in range(1, ATTEMPTS + 1):
            self.allowance.check()
            try:
                reply = self.model.ask(question.system, question.data, **self.options(question, attempt))
                self.allowance.spend(reply.call.cost_usd)
                costs.append(reply.call.cost_usd)
                return Hearing(question.read(reply.text, reply.call.stop_reason), total_cost(costs))
            except UnusableReply as error:
                problem = f"the judge {self.name} gave no usable reply in {ATTEMPTS} attempts: {error}"
            except Unavailable as error:
                return Hearing(None, total_cost(costs), f"the judge {self.name} did not answer: {error}")
        return Hearing(None, total_cost(costs), problem)


class Ask(NamedTuple):
    juror: Juror
    question: Question

    @property
    def key(self) -> str:
        """Of all that the model is shown. The cache adds the judge's version."""
        return digest(quoted([self.juror.seat, self.question.system, self.question.data]).encode())

    def hear(self) -> Hearing:
        return self.juror.cache.once(self.key, lambda: self.juror.ask(self.question))
