"""The whole lifecycle on the bundled support desk, through the flows. Every result is that of a real run."""

import itertools
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from goldgate.cases.drafts import list_drafts
from goldgate.datasets import Variant, support_desk_prompt, support_desk_script
from goldgate.datasets.desk_traffic import serve_requests
from goldgate.datasets.scaffold import write_example
from goldgate.deployments.server import Server, prefect_server
from goldgate.experiment.history import load_run, with_report
from goldgate.experiment.promotion import promote
from goldgate.experiment.run import Run
from goldgate.production.routing import Router
from goldgate.project import Project, load_project
from goldgate.reports.figures import ranked_reasons

_SESSIONS, _WAVES = 80, 8
_THE_TEAMS_OWN = ("PREFECT_", "GOLDGATE_")


@dataclass
class Step:
    title: str
    outcome: str
    details: list[str] = field(default_factory=list)
    run_id: str | None = None
    report: str | None = None


def new_folder(parent: Path) -> Path:
    """An earlier demo may have been edited, so it is never replaced."""
    names = itertools.chain(["goldgate-demo"], (f"goldgate-demo-{number}" for number in itertools.count(2)))
    return next(parent / name for name in names if not (parent / name).exists())


def run_demo(folder: Path, live: bool, tell: Callable[[Step], None]) -> None:
    write_example("support-desk", folder)
    for name in [name for name in os.environ if name.startswith(_THE_TEAMS_OWN)]:
        del os.environ[name]  # a demo has no place on a team's server, store or pager
    os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"
    project = load_project(folder)
    with prefect_server(project) as server, _model(live):
        for step in _Story(project, server).steps():
            tell(step)


@contextmanager
def _model(live: bool) -> Iterator[None]:
    if live:
        yield
        return
    from goldgate.agents.standin import StandIn

    with StandIn(support_desk_script) as stand_in:
        os.environ.pop("ANTHROPIC_AUTH_TOKEN", None)
        os.environ.update(ANTHROPIC_BASE_URL=stand_in.url, ANTHROPIC_API_KEY="stand-in", no_proxy="127.0.0.1")
        yield


@dataclass
class _Story:
    project: Project
    server: Server

    def steps(self) -> Iterator[Step]:
        """A live model may leave the script. The story then ends where it can no longer go on."""
        store = self.project.store
        facts = self._flow("version-dataset")
        yield Step("Version the golden set", "stored", [f"{facts['cases']} cases, as {facts['dataset_version']}."])

        first, step = self._gate("Evaluate the first prompt", "good", "regression", no_baseline=True)
        yield step
        if first.verdict == "block":
            return
        [promotion] = promote(self.project, first.run_id, by="demo")
        yield Step("Promote it", "baseline", [f"Version {promotion.version} is kept as a snapshot."])

        yield self._gate("A prompt that asks for brevity", "brief", "regression")[1]
        subtle, step = self._gate("A prompt that settles more requests by itself", "subtle", "regression")
        yield step
        if subtle.verdict != "ship":
            return

        decision, sessions = self._flow("canary", start_run=subtle.run_id), 0
        with closing(Router(store.location)) as router:
            while decision["state"] == "running" and sessions < _WAVES * _SESSIONS:
                serve_requests(self.project, router, _SESSIONS, seed=sessions)
                decision, sessions = self._flow("canary"), sessions + _SESSIONS
        yield Step(f"Its canary, on {sessions} simulated sessions", decision["action"], [decision["reason"]])

        self._flow("failures-to-cases", samples=0)
        drafts = [draft for draft in list_drafts(store) if draft.reproduced]
        details = [f"{draft.cause}. Personal data is replaced: {draft.case['input']}" for draft in drafts]
        yield Step("Turn its failures into cases", "drafted" if drafts else "none", details)
        if not drafts:
            return
        ids = ",".join(draft.draft_id for draft in drafts)
        facts = self._flow("answer-drafts", drafts=ids, answer="approve", reviewer="demo")
        yield Step("Approve them", "approved", [f"The golden set is now {facts['dataset_version']}."])

        yield self._gate("The rolled-back prompt again", "subtle", "re-evaluate", cause="approved cases")[1]
        yield self._gate("The fix", "fixed", "re-evaluate", cause="prompts/support.md")[1]

    def _flow(self, name: str, **parameters: Any) -> Any:
        from goldgate.deployments.once import run_flow

        return run_flow(self.server, name, parameters).result

    def _gate(self, title: str, prompt: Variant, flow: str, **parameters: Any) -> tuple[Run, Step]:
        store = self.project.store
        shutil.copyfile(support_desk_prompt(prompt), self.project.root / "prompts" / "support.md")
        run = with_report(store, load_run(store, self._flow(flow, **parameters)["run_id"]))
        return run, Step(title, run.verdict, [ranked_reasons(run)[0].text], run.run_id, run.report)
