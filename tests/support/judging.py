"""A scripted judge on loopback, and the projects and runs that use it."""

import json
from contextlib import closing, contextmanager

from goldgate.agents.standin import StandIn, text_of
from goldgate.cases.case import Case
from goldgate.cases.versions import add_cases
from goldgate.evaluators.judge.judge import Judge
from goldgate.evaluators.score import Score
from goldgate.experiment.history import SegmentWriter, new_run_id, save_run
from goldgate.experiment.metrics import measure
from goldgate.experiment.run import Run
from goldgate.experiment.trial import Trial, summarise
from goldgate.gate.decision import Decision, Reason
from goldgate.project import Project, ProjectSettings
from goldgate.store import now
from goldgate.trace import Message, Trace

MODEL = "claude-sonnet-5-6"


def criteria_in(request):
    return json.loads(text_of(request["system"]).splitlines()[-1])


def data_in(request):
    return json.loads(text_of(request["messages"][-1]["content"]))


def ruling(decide):
    """A script from `decide(criterion, data, model)`, which gives a verdict, or a verdict and a confidence."""

    def script(request):
        answers = {}
        for name, criterion in criteria_in(request).items():
            said = decide(criterion, data_in(request), request["model"])
            verdict, confidence = (said, "high") if isinstance(said, str) else said
            answers[name] = {"evidence": f"seen by {request['model']}", "verdict": verdict, "confidence": confidence}
        return json.dumps(answers)

    return script


passes = ruling(lambda *_: "pass")


def project_with(root, url="http://127.0.0.1:9", store=".goldgate", **judge):
    def placed(model):
        return {"model": model, "base_url": url}

    if "panel" in judge:
        judge["panel"] = [placed(model) for model in judge["panel"]]
    if "escalate_to" in judge:
        judge["escalate_to"] = placed(judge["escalate_to"])
    return Project(root, ProjectSettings.model_validate({"judge": placed(MODEL) | judge, "store": store}))


@contextmanager
def judging(root, script, **judge):
    with StandIn(script) as server, closing(Judge(project_with(root, server.url, **judge))) as opened:
        yield opened, server


def said(output, **fields):
    return Trace([Message("user", "hi"), Message("assistant", output, 99)], output=output, **fields)


def case(case_id="a", **fields):
    return Case(**{"case_id": case_id, "input": "hi", "required_conditions": ["Greets the user."], **fields})


def trial(case_id, *, code=True, judge=True, side="candidate", index=0, unsure=False, version="v1", **trace):
    details = {"evidence": "EVIDENCE", "unsure": unsure}
    scores = [] if code is None else [Score(code, name="must_contain")]
    scores.append(Score(judge, reason="EVIDENCE", name="condition_1", judge=version, details=details))
    return Trial(case_id, side, index, said(trace.pop("output", f"reply to {case_id}"), **trace), scores)


def stored_run(store, cases, trials, verdict="review", **facts):
    dataset = add_cases(store, cases, reason="test", validate=False)
    results, segments = [summarise(each) for each in trials], SegmentWriter(store)
    for each, result in zip(trials, results, strict=True):
        segments.add(each, result)
    segments.seal()
    metrics = measure(dataset.cases, {})
    decision = Decision([Reason(verdict, "test", "Set by the test.")])
    run = Run(new_run_id(), "live", now(), 0, dataset.version, decision, metrics, **{"judge_version": "v1", **facts})
    save_run(store, run, results)
    return run
