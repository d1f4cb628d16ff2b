"""Seeing what a Python agent does through an SDK or a framework of its own."""

import importlib.util
import sys
import threading
from contextvars import ContextVar
from importlib.machinery import ModuleSpec
from typing import TYPE_CHECKING, Any, ClassVar

from goldgate.agents.setup import StageSetup
from goldgate.agents.world import World
from goldgate.errors import InputError, Unavailable

if TYPE_CHECKING:
    from goldgate.agents.overheard import Overheard
    from goldgate.production.traces.span import Span

_SDKS = frozenset(("anthropic", "openai", "groq"))
_WATCHED = _SDKS | {"pydantic_ai", "strands"}
playing: "ContextVar[Observation | None]" = ContextVar("goldgate_observation", default=None)


class Observation:
    """One trial's view. Around each call of the agent, it puts a provider's failure in place of the agent's result."""

    active: ClassVar[set["Observation"]] = set()
    requests = 0
    """How many requests to a model were seen."""
    last_was_injected = False
    overheard: "Overheard | None" = None

    def __init__(self, world: World, setup: StageSetup) -> None:
        self.world, self.setup = world, setup
        self.spans: list[Span] = []
        self.unmetered: list[str] = []
        """The models of the calls whose usage the response did not show, such as streams."""
        self.troubles: dict[int, Exception] = {}
        """By request, the real failures that no repeat of the request has made good."""

    @classmethod
    def current(cls, *, spends: bool) -> "Observation | None":
        """A bare thread may serve any trial: with several in play, their cost is unknown."""
        if found := playing.get():
            return found
        candidates = list(cls.active)
        if len(candidates) == 1:
            return candidates[0]
        for candidate in candidates if spends else ():
            candidate.world.recorder.cost_unknown = True
        return None

    def __enter__(self) -> None:
        self._outside = playing.set(self)
        self.active.add(self)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.active.discard(self)
        playing.reset(self._outside)
        if error is not None and not isinstance(error, Exception):
            return
        if self.troubles:
            # Also when the agent caught the error and apologised: that reply says nothing about the agent.
            raise min(self.troubles.values(), key=lambda trouble: isinstance(trouble, Unavailable))
        if error is not None and not self.last_was_injected:
            from goldgate.agents.refusals import provider_error

            if isinstance(meaning := provider_error(error), InputError | Unavailable):
                raise meaning from error


def observe_sdks() -> None:
    """Attaches to the SDKs that are loaded, and to those that the agent imports later."""
    if not any(isinstance(finder, _ImportWatch) for finder in sys.meta_path):
        sys.meta_path.insert(0, _ImportWatch())
    _attach()


def _attach() -> None:
    if not _SDKS.isdisjoint(sys.modules):
        from goldgate.agents.interception import intercept
        from goldgate.agents.threads import follow_threads

        intercept()
        follow_threads()
    if "opentelemetry.trace" in sys.modules:
        from goldgate.agents.telemetry import collect_spans

        collect_spans()


class _ImportWatch(threading.local):
    searching = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _WATCHED or self.searching:
            return None
        self.searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching = False
        loader: Any = spec and spec.loader
        if loader is not None:
            execute = loader.exec_module

            def execute_and_attach(module: Any) -> None:
                execute(module)
                _attach()

            loader.exec_module = execute_and_attach
        return spec
