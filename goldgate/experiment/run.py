"""The stored record of a run. Its trials stand apart, in an index and segments."""

from typing import Any, Literal

from msgspec import Struct

from goldgate.gate.decision import Decision, Verdict


class Tally(Struct, omit_defaults=True):
    trials: int
    passed: int
    cases: int = 0
    success_rate: float | None = None
    """Each case weighs the same."""


class Metrics(Struct):
    """One side of a run. Rates leave out confirmation trials; counts and spend hold every trial."""

    cases: int
    trials: int
    passed: int
    failed: int
    agent_errors: int
    ungraded: int
    blockers: int
    success_rate: float | None
    pass_hat_k: dict[int, float]
    pass_at_k: dict[int, float]
    cost_usd: float | None
    harness_cost_usd: float | None
    cost_per_success_usd: float | None
    human_intervention_rate: float | None
    latency_seconds: dict[str, float]
    """Keys `p50`, `p95` and `p99`; empty when unknown."""
    phase_seconds: dict[str, float]
    """The mean of each phase."""
    scores: dict[str, float]
    """The mean of each evaluator."""
    by: dict[str, dict[str, Tally]]
    """By field (`task_type`, `scenario_type`, `risk_level`, `layer`, `split`, `agent_id`), then by value."""


class AgentVersion(Struct, omit_defaults=True):
    version: str
    snapshot: str | None = None
    """The key of its stored `Snapshot`; None for a callable or a recorded run."""
    label: str = ""
    """Such as `python agent:answer`."""
    run_id: str | None = None
    """For a baseline, the run that was promoted or compared."""


class Run(Struct, omit_defaults=True):
    run_id: str
    """Begins with the UTC time, so that ids sort by age."""
    kind: Literal["live", "imported", "comparison", "regraded"]
    started_at: str
    seconds: float
    dataset_version: str
    decision: Decision
    metrics: Metrics
    baseline_metrics: Metrics | None = None
    agents: dict[str, AgentVersion] = {}
    baselines: dict[str, AgentVersion] = {}
    """Both by agent name, which is `default` in a project with one agent."""
    gate: dict[str, Any] = {}
    gate_version: str = ""
    grader_version: str = ""
    judge_version: str | None = None
    world_version: str = ""
    partial: str | None = None
    """Why it does not cover the golden set (a filter, the dev tier, an early stop). It cannot be promoted."""
    agent_calls: int = 0
    """Trials run for this verdict, on both sides."""
    changed: list[str] = []
    """What differs from the baseline, a line each: files, settings, packages, dataset, rules, judge."""
    unchanged: bool = False
    """The candidate is the promoted version itself."""
    sequential: bool = False
    """The gate chose the trials, and judged them by its sequential boundaries."""
    source: str | None = None
    """The imported file, or the run that was regraded or continued."""
    trigger: str | None = None
    store_location: str = ""
    report: str | None = None
    """A local path. These two are filled in when the run is handed to a caller, and not stored."""

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def reasons(self) -> list[str]:
        return [reason.text for reason in self.decision.reasons]
