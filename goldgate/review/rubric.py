"""What a reviewer is shown: the case's own contract and the conversation, with no verdict on it."""

from goldgate.cases.case import Case, case_data
from goldgate.cases.contract import forbidden_tools
from goldgate.evaluators.judge.prompt import attempt, quoted
from goldgate.evaluators.judge.rubrics import criteria_of
from goldgate.evaluators.judge.settings import JudgeSettings
from goldgate.trace import Trace


def case_rubric(case: Case, settings: JudgeSettings | None) -> list[str]:
    """What must hold for a pass, a line each: all that the judge is asked, then what code checks."""
    fields = list(Case.model_fields)
    contract = set(fields[fields.index("expected_output") : fields.index("metadata")])
    data = case_data(case) | {"required_conditions": None, "evaluators": None}
    data["forbidden_actions"] = forbidden_tools(case) or None
    return [
        *([f"The user's goal: {case.user_goal}"] if case.user_goal else []),
        *(criterion.text for criterion in criteria_of(case, settings)),
        *(f"{name}: {quoted(value)}" for name, value in data.items() if name in contract and value is not None),
    ]


def transcript(case: Case, trace: Trace) -> str:
    """What the judge saw, for a person to read."""
    shown = attempt(case, trace)
    lines = []
    for event in shown.pop("conversation"):
        if "role" in event:
            # Indented, so that a reply cannot pass for a line of another speaker.
            lines.append(f"{event['role']}: " + "\n    ".join(event["text"].splitlines()))
        else:
            lines.append(f"tool {event.pop('tool')} {quoted(event.pop('args'))} -> {quoted(event)}")
    return "\n".join([*lines, *(f"{name}: {quoted(value)}" for name, value in shown.items())])
