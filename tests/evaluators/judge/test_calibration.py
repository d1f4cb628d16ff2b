import gzip
import json
import random
from statistics import mode

import pytest

from goldgate.agents.standin import StandIn
from goldgate.errors import InputError
from goldgate.evaluators.judge.calibrate import calibrate
from goldgate.evaluators.judge.calibration import calibrations
from goldgate.evaluators.judge.judge import judge_version
from goldgate.evaluators.judge.statistics import cohen_kappa, corrected_rate
from goldgate.project import Project, ProjectSettings
from goldgate.tables import write_rows
from support.judging import criteria_in, project_with, ruling
from support.processes import goldgate, shared_data


def shared_json(name):
    return json.loads(gzip.decompress(shared_data(name).read_bytes()))


def measured(root, rows, project=None, **options):
    write_rows(root / "labels.jsonl", rows)
    return calibrate(project or Project(root, ProjectSettings()), root / "labels.jsonl", **options)


@pytest.mark.parametrize(
    ("name", "suffix", "figures"),
    [("GPT-4", "jsonl", (0.95, 0.96, 0.95, 0.8977)), ("ChatGPT", "csv", (0.80, 0.83, 0.71, 0.6025))],
)
def test_the_command_reproduces_llmbar_with_no_project(tmp_path, name, suffix, figures):
    side = {"1": "a", "2": "b", "None": None}
    rows = [
        {
            "input": row["input"],
            "output_a": row["output_1"],
            "output_b": row["output_2"],
            "label": side[str(row["label"])],
            "judge": side[str(row["results"][-1]["swap = False"]["winner"])],
            "judge_swapped": side[str(row["results"][-1]["swap = True"]["winner"])],
        }
        for row in shared_json(f"llmbar/Natural/evaluators/{name}/Vanilla/result.json.gz")
    ]
    write_rows(tmp_path / f"llmbar.{suffix}", rows)
    done = goldgate("judge", "calibrate", f"llmbar.{suffix}", "--json", cwd=tmp_path)
    found = [done.json[figure] for figure in ("accuracy", "accuracy_swapped", "order_consistency", "kappa")]
    assert (done.returncode, found) == (0, pytest.approx(figures, abs=5e-5))
    assert done.json["kappa_interval"][0] < figures[3] < done.json["kappa_interval"][1]


def test_pandalm_is_reproduced(tmp_path):
    pairs = shared_json("pandalm/testset-v1.json.gz")
    verdicts = {row["idx"]: row["gpt_result"] for row in shared_json("pandalm/gpt-3.5-turbo-testset-v1.json.gz")}

    def rows(label, judge):
        return [
            {"output_a": pair["response1"], "output_b": pair["response2"], "label": label(pair), "judge": judge(pair)}
            for pair in pairs
        ]

    def by(number):
        return lambda pair: pair[f"annotator{number}"]

    found = measured(tmp_path, rows(lambda pair: mode(by(n)(pair) for n in "123"), lambda pair: verdicts[pair["idx"]]))
    assert (found.rows, found.agreed, found.unusable) == (999, 697, 25)
    assert (found.accuracy, found.accuracy_all_rows, found.order_consistency) == (697 / 974, 697 / 999, None)
    kappas = [measured(tmp_path, rows(by(one), by(other))).kappa for one, other in ("12", "13", "23")]
    assert kappas == pytest.approx([0.852, 0.879, 0.862], abs=5e-4)


def test_false_passes_false_fails_and_unusable_verdicts_are_counted_apart(tmp_path):
    from statsmodels.stats.inter_rater import cohens_kappa
    from statsmodels.stats.proportion import proportion_confint

    counts = {
        ("ｐａｓｓ", "PASS."): 20,
        (True, "no"): 5,
        ("fail ", 1): 10,
        (0, False): 15,
        ("pass", "??"): 2,
        ("", "pass"): 3,
    }
    rows = [{"output": "x", "label": label, "judge": judge} for (label, judge), n in counts.items() for _ in range(n)]
    found = measured(tmp_path, [*rows, {"output": "x", "label": "fail"}])
    assert (found.rows, found.unusable, found.unlabelled, found.accuracy) == (53, 3, 3, 0.7)
    assert (found.false_passes, found.false_pass_rate, found.false_fails, found.false_fail_rate) == (10, 0.4, 5, 0.2)
    assert found.kappa == pytest.approx(cohens_kappa([[20, 5], [10, 15]]).kappa)
    assert found.accuracy_interval == pytest.approx(proportion_confint(35, 50, method="wilson"))


def test_kappa_is_unknown_when_everyone_gives_one_label(tmp_path):
    found = measured(tmp_path, [{"output": "x", "label": "pass", "judge": "pass"}] * 5)
    assert (found.accuracy, found.kappa, found.false_pass_rate) == (1, None, None)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"input": "q", "output": "x", "judge": "pass"}], "no row with a `label`"),
        ([{"output": "x", "label": "good?", "judge": "pass"}], r"line 1: the label is 'good\?'"),
        ([{"output_a": "x", "output_b": "y", "label": n, "judge": n} for n in (1, 0)], "line 2.*Write a, b or tie"),
        ([{"input": "q", "output": "x", "label": "pass"}], "no `judge` column.*none is set"),
        ([{"input": "q", "answer": "x", "label": "pass"}], "no column `output`"),
        ([{"output": "x", "label": "pass", "judge": "7/10"}], "No row .* has a usable verdict"),
    ],
)
def test_a_file_that_measures_nothing_gets_a_message(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        measured(tmp_path, rows)


def test_the_configured_judge_is_asked_without_the_labels_and_its_length_bias_shows(tmp_path):
    rows = [
        {"input": f"q{n}", "output": "long " * 9 if n % 2 else "short", "label": "pass" if n < 20 else "fail"}
        for n in range(40)
    ]
    script = ruling(lambda _, data, __: "pass" if "long" in data["conversation"][1]["text"] else "fail")
    with StandIn(script) as server:
        project = project_with(tmp_path, server.url)
        found = measured(tmp_path, rows, project, criterion="Is polite.")
        with pytest.raises(InputError, match="neither a sentence nor a rubric"):
            measured(tmp_path, rows, project, criterion="corectness")
    assert (found.accuracy, found.kappa, found.length_bias) == (0.5, 0, 0.5)
    assert found.length_bias_interval[0] > 0
    assert criteria_in(server.requests[0]) == {"c1": "Is polite."}
    assert "label" not in json.dumps(server.requests)
    assert [each.judge_version for each in calibrations(project.store)] == [judge_version(project.settings.judge)]


@pytest.mark.parametrize(
    ("pick", "figures"),
    [(lambda data: "a", (0.5, 0.5, 0, 0)), (lambda data: "a" if "right" in str(data["a"]) else "b", (1, 1, 1, 1))],
    ids=["always the first", "the right one"],
)
def test_pairs_are_asked_in_both_orders_and_a_flip_is_a_tie(tmp_path, pick, figures):
    rows = [
        {"input": "q1", "output_a": "right", "output_b": "wrong", "label": "a"},
        {"input": "q2", "output_a": "wrong", "output_b": "right", "label": "b"},
    ]
    with StandIn(ruling(lambda _, data, __: pick(data))) as server:
        found = measured(tmp_path, rows, project_with(tmp_path, server.url))
    assert (found.accuracy, found.accuracy_swapped, found.order_consistency, found.accuracy_both_orders) == figures
    assert len(server.requests) == 4


def test_intervals_cover_the_truth():
    """People pass 70%; the judge passes 95% of those and 30% of the rest, so it reports 75.5%."""
    chance, true_kappa, covered = random.Random(1), (0.875 - 0.602) / (1 - 0.602), [0, 0]

    def draw(count):
        people = [chance.random() < 0.7 for _ in range(count)]
        return [(person, chance.random() < (0.95 if person else 0.3)) for person in people]

    for _ in range(1000):
        labelled, judged = draw(100), draw(200)
        _, (low, high) = cohen_kappa(labelled)
        covered[0] += low <= true_kappa <= high
        passes, fails = ([judge for person, judge in labelled if person is side] for side in (True, False))
        counts = (sum(passes), len(passes)), (fails.count(False), len(fails))
        _, (low, high) = corrected_rate(sum(judge for _, judge in judged) / 200, 200, *counts)
        covered[1] += low <= 0.7 <= high
    assert all(930 <= count <= 990 for count in covered), covered
