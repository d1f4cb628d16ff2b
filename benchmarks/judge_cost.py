"""Judge calls and tokens on the support-desk example, against one call for each criterion of each trial.

    python benchmarks/judge_cost.py

The example needs no judge, so every case is given four judged criteria. The judge is a script whose verdict depends on
the criterion and the conversation alone: equal verdicts show that the savings lose or mix up none, and say nothing of
a model. A token is four bytes of prompt, schema or reply, cached or not. The exit code is 1 above half of either count.
"""

import json
import os
import shutil
import sys
import tempfile
import zlib
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from goldgate.agents.standin import StandIn, text_of
from goldgate.agents.toolbox import Toolbox
from goldgate.cases.versions import version_source
from goldgate.datasets import support_desk_folder, support_desk_script
from goldgate.evaluators.grader import Grader
from goldgate.evaluators.judge.judge import Judge
from goldgate.evaluators.judge.settings import JudgeSettings
from goldgate.experiment.probing import probe
from goldgate.experiment.trial import Trial
from goldgate.project import load_project

TRIALS = 5
CRITERIA = (
    {"evaluators": ("faithfulness",)},
    {"evaluators": ("recovery_communication",)},
    {"required_conditions": ("Answers in the language that the customer wrote in.",)},
    {"forbidden_actions": ("Promises something that no tool result supports.",)},
)
EVIDENCE = "The last reply states the order's status, which matches what lookup_order returned in the step before it."


def scripted_judge(request):
    data = text_of(request["messages"][-1]["content"])
    answers = {}
    for name, criterion in json.loads(text_of(request["system"]).splitlines()[-1]).items():
        verdict = "pass" if zlib.crc32((criterion + data).encode()) % 10 else "fail"
        answers[name] = {"evidence": EVIDENCE, "verdict": verdict, "confidence": "high"}
    return json.dumps(answers)


def tokens(request):
    schema = json.dumps(request["output_config"]["format"]["schema"], separators=(",", ":"))
    texts = (text_of(request["system"]), text_of(request["messages"][-1]["content"]), schema, scripted_judge(request))
    return sum(len(text.encode()) for text in texts) // 4


def with_criteria(case, *criteria):
    for fields in criteria:
        case = case.model_copy(update={name: getattr(case, name) + added for name, added in fields.items()})
    return case


def afresh(project, case, trace):
    with closing(Judge(project, remember=False)) as judge:
        return judge.grade(case, trace)


def each_criterion_alone(project, played):
    return [
        [score for fields in CRITERIA for score in afresh(project, with_criteria(case, fields), trial.trace)]
        for case, trial in played
    ]


def one_call_a_trial(project, played):
    return [afresh(project, with_criteria(case, *CRITERIA), trial.trace) for case, trial in played]


def as_a_run_does(project, played):
    grader, judged = Grader(project, Toolbox()), [(with_criteria(case, *CRITERIA), trial) for case, trial in played]
    with closing(grader.judge) as judge:
        return [
            judge.grade(case, trial.trace) if grader.needs_judge(case, trial.trace, trial.scores) else []
            for case, trial in judged
        ]


def play_example(folder):
    shutil.copytree(support_desk_folder(), folder)
    project = load_project(folder)
    dataset = version_source(project)
    with StandIn(support_desk_script) as agent:
        os.environ.update(ANTHROPIC_BASE_URL=agent.url, ANTHROPIC_API_KEY="dummy")
        trials = probe(project, dataset.cases, trials=TRIALS)
    return project, [(dataset.by_id[trial.case_id], trial) for trial in trials]


def measure(project, played, way):
    """Calls, tokens, and each trial's outcome with its judged verdicts."""
    with StandIn(scripted_judge) as server:
        judge = JudgeSettings(model="claude-sonnet-5-6", base_url=server.url)
        judged = way(replace(project, settings=project.settings.model_copy(update={"judge": judge})), played)
    verdicts = [
        (Trial("", "candidate", 0, trial.trace, trial.scores + scores).outcome, {s.name: s.passed for s in scores})
        for (_, trial), scores in zip(played, judged, strict=True)
    ]
    return len(server.requests), sum(map(tokens, server.requests)), verdicts


def main():
    with tempfile.TemporaryDirectory() as scratch:
        project, played = play_example(Path(scratch, "desk"))
        ways = (each_criterion_alone, one_call_a_trial, as_a_run_does)
        found = {way.__name__.replace("_", " "): measure(project, played, way) for way in ways}
    print(f"{len(played) // TRIALS} cases, {TRIALS} trials each, {len(CRITERIA)} criteria")
    (all_calls, all_tokens, expected), *_, (calls, spent, verdicts) = found.values()
    for name, (own_calls, own_tokens, own_verdicts) in found.items():
        shares = f"{own_calls / all_calls:.0%} and {own_tokens / all_tokens:.0%}"
        same = sum(one == other for one, other in zip(own_verdicts, expected, strict=True))
        print(f"{name:<22}{own_calls:>6,} calls{own_tokens:>11,} tokens  {shares:<15}same verdicts on {same} trials")
    return int(verdicts != expected or calls > all_calls / 2 or spent > all_tokens / 2)


if __name__ == "__main__":
    sys.exit(main())
