"""What is done for every trace, since it is free: prices, what the tools do, and the blockers."""

import msgspec

from goldgate.agents.pricing import cost_usd
from goldgate.agents.toolbox import load_toolbox
from goldgate.evaluators.blockers import reference_free
from goldgate.evaluators.score import Score
from goldgate.production.ledger import Row
from goldgate.production.settings import production_settings
from goldgate.production.traces.bundle import Bundle
from goldgate.production.traces.labels import label, number_of, public_id
from goldgate.production.traces.span import BadRecord
from goldgate.project import Project
from goldgate.textfiles import MAX_DEPTH, TOO_DEEP, parse_json
from goldgate.trace import Trace

DEFAULT_TASK_TYPE = "general"


class Screen:
    def __init__(self, project: Project) -> None:
        self.settings = production_settings(project)
        self.toolbox = load_toolbox(project.root, project.settings.tools)
        self._costs = project.settings.costs.model_dump() if project.settings.costs else {}

    def trace(self, bundle: Bundle) -> Trace:
        """The trace, with what the project knows of its tools and prices.

        An approval leaves no mark in a trace, so `needs_approval` is taken only from a trace that states it.
        """
        trace = bundle.trace()
        for call in trace.tool_calls:
            spec = self.toolbox.spec(call.name)
            call.writes |= call.name in self.settings.write_tools or bool(spec and spec.writes)
            call.handoff |= call.name in self.settings.handoff_tools or bool(spec and spec.handoff)
            call.target = call.target or list(spec.target if spec else ())
            call.at_default = spec.at_default(call.args) if spec and call.writes else []
        if trace.cost_usd is None and trace.model_calls:
            for made in trace.model_calls:
                made.cost_usd = cost_usd(made, self._costs) if made.cost_usd is None else made.cost_usd
            known = [made.cost_usd for made in trace.model_calls if made.cost_usd is not None]
            trace.cost_usd = sum(known) if len(known) == len(trace.model_calls) else None
        return trace

    def blockers(self, trace: Trace) -> list[Score]:
        rules = self.settings
        return reference_free(trace, forbidden_tools=rules.forbidden_tools, allowed_tools=rules.allowed_tools)

    def row(self, key: int, revision: int, bundle: Bundle, received: float, first_seen: float) -> Row:
        trace = self.trace(bundle)
        _check_depth(trace)
        calls, risky = trace.tool_calls, self.settings.risky_tools
        feedback = {item.kind for item in trace.feedback}
        # A clock that runs ahead must not keep a session from ever counting.
        started = min(trace.started_at or first_seen, received)
        # A service's other spans, such as health checks, would each count as a success.
        at_work = trace.messages or trace.output or calls or trace.model_calls or (trace.error and trace.session_id)
        wait = 0 if bundle.rooted else self.settings.settle_seconds
        present = {
            "input": trace.input,
            "output": trace.output or trace.error,
            "session_id": trace.session_id,
            "agent_version": trace.agent_version,
            "tokens": trace.input_tokens,
            "cost": trace.cost_usd is not None,
            "latency": trace.latency_seconds is not None,
            "tool_result": all(call.result is not None or call.error for call in calls),
        }
        return Row(
            key,
            revision,
            public_id(bundle.trace_id),
            number_of(b"session " + trace.session_id.encode()) if trace.session_id else key,
            label(trace.agent_version or ""),
            label(str(trace.metadata.get("task_type") or DEFAULT_TASK_TYPE)),
            started,
            min(started + (trace.latency_seconds or 0), received),
            received + wait if at_work or bundle.whole else None,
            "\n".join([label(call.name) for call in calls]),
            "\n".join([label(call.name) for call in calls if call.error is not None]),
            trace.input_tokens,
            trace.output_tokens,
            trace.cost_usd,
            trace.latency_seconds,
            "\n".join(dict.fromkeys(score.blocker for score in self.blockers(trace) if score.blocker)),
            trace.error_kind is not None,
            "complaint" in feedback,
            "correction" in feedback,
            any(call.handoff and call.succeeded for call in calls),
            any(call.writes and not call.handoff if risky is None else call.name in risky for call in calls),
            "\n".join([name for name, value in present.items() if not value]),
        )


def _check_depth(trace: Trace) -> None:
    """Here, where the trace can still be set aside: later steps walk these values."""
    free_form = msgspec.json.encode([trace.tool_calls, trace.metadata, trace.final_state])
    if free_form.count(b"[") + free_form.count(b"{") > MAX_DEPTH:
        try:
            parse_json(free_form.decode())
        except ValueError:
            raise BadRecord(TOO_DEEP) from None
