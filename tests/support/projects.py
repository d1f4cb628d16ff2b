"""Small projects to run the regression on."""

import json
import textwrap

from goldgate.experiment.regression import RunOptions, run_regression
from goldgate.project import load_project
from support.processes import write_files

PROMPTED_AGENT = """
    from pathlib import Path

    def answer(message):
        return f"{Path('prompt.txt').read_text()} {message}"
"""


def cases(count, **fields):
    return [{"case_id": f"c{n:03}", "input": f"question {n}", "must_contain": ["good"], **fields} for n in range(count)]


def as_jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def make_project(root, agent=PROMPTED_AGENT, rows=None, files=None, **settings):
    """An agent that is right while prompt.txt says `good`."""
    write_files(
        root,
        {
            "goldgate.yaml": {"dataset": "cases.jsonl", "agent": {"python": "agent:answer"}, **settings},
            "agent.py": textwrap.dedent(agent),
            "prompt.txt": "good",
            "cases.jsonl": as_jsonl(cases(12) if rows is None else rows),
            **{name: textwrap.dedent(text) for name, text in (files or {}).items()},
        },
    )
    return root


def run(root, **options):
    return run_regression(load_project(root), RunOptions(**options))


def promote(root, *arguments, **options):
    from goldgate.experiment.promotion import promote

    return promote(load_project(root), *arguments, **options)
