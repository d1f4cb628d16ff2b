"""Traces and graders for testing the code checks."""

from pathlib import Path

from goldgate.agents.toolbox import load_toolbox
from goldgate.cases.case import Case
from goldgate.evaluators.grader import Grader
from goldgate.experiment.trial import Trial
from goldgate.project import Project, ProjectSettings
from goldgate.trace import Message, ToolCall, Trace


def grader(*, tools=(), functions=(), code_only=False, **settings):
    project = Project(Path.cwd(), ProjectSettings(store="memory://", **settings))
    return Grader(project, load_toolbox(project.root, (), tools), functions=functions, code_only=code_only)


def read(name, **args):
    return ToolCall(name, args, step=-1)


def write(name, **args):
    return ToolCall(name, args, step=-1, writes=True)


def having(call, **traits):
    for name, value in traits.items():
        setattr(call, name, value)
    return call


def trace(output="ok", calls=(), asked="hi", **fields):
    """Each call is a step of its own, unless it was given one."""
    for step, call in enumerate(calls):
        call.step = step if call.step < 0 else call.step
    messages = [Message("user", asked), Message("assistant", output, len(calls))]
    return Trace(messages, list(calls), output=output, **fields)


def graded(what, using=None, **contract):
    """The trial of a reply, a list of calls or a whole trace, under a case with these fields."""
    case, using = Case(case_id="c", input="hi", **contract), using or grader()
    using.check_cases([case])
    what = what if isinstance(what, Trace) else trace(what) if isinstance(what, str) else trace(calls=what)
    return Trial("c", "candidate", 0, what, using.grade(case, what))


def blockers(trial):
    return {score.blocker for score in trial.scores if score.blocker}


def score(trial, name):
    return next((score for score in trial.scores if score.name == name), None)
