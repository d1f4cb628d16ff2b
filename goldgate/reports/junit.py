"""A run as JUnit XML, which CI systems display."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from goldgate.experiment.run import Run
from goldgate.reports import figures
from goldgate.reports.causes import SECTIONS, CaseLine, case_lines
from goldgate.reports.shown import ShownRun, one_line
from goldgate.store import Store


def _verdict(suite: Element, run: Run) -> None:
    test = SubElement(suite, "testcase", classname="goldgate.gate", name="verdict")
    reasons = [one_line(reason.text) for reason in figures.ranked_reasons(run)]
    if run.verdict != "ship":
        message = f"{run.verdict}: {next(iter(reasons), figures.headline(run))}"
        SubElement(test, "failure", type=run.verdict, message=message).text = "\n".join(reasons)
    SubElement(test, "system-out").text = "\n".join(map(one_line, figures.totals(run) + run.decision.notes))


def _held_against(line: CaseLine) -> bool:
    return line.section in ("new", "inherited") or (line.drop > 0 and line.section != "waived")


def _case(suite: Element, run: Run, line: CaseLine) -> None:
    classname = f"goldgate.cases.{one_line(line.task_type)}"
    test = SubElement(suite, "testcase", classname=classname, name=one_line(line.case_id), time=f"{line.seconds:.3f}")
    if line.passed == line.trials and line.section in ("passing", "fixed", "flaky"):
        return
    message = f"{SECTIONS[line.section]}, {line.tallies[1]} passed: {one_line(line.why)}"
    if line.section == "ungraded":
        kind = "error"
    elif run.verdict == "ship" or not _held_against(line):
        # Many CI systems fail the build on any failure, which would overrule the gate.
        kind, message = "skipped", f"{message} (the gate does not hold this against the change)"
    else:
        kind = "failure"
    SubElement(test, kind, message=message).text = one_line(figures.rerun_command(run, line.case_id))


def junit_xml(store: Store, run: Run) -> str:
    """A test for the verdict and one for each dev case. It holds a failure exactly when the run does not ship."""
    root = Element("testsuites", name="goldgate")
    suite = SubElement(root, "testsuite", name="goldgate", timestamp=run.started_at[:19])
    properties = SubElement(suite, "properties")
    for name in ("run_id", "dataset_version", "verdict"):
        SubElement(properties, "property", name=name, value=getattr(run, name))
    _verdict(suite, run)
    for line in case_lines(ShownRun(store, run)).values():
        _case(suite, run, line)
    paths = {"tests": "", "failures": "/failure", "errors": "/error", "skipped": "/skipped"}
    counts = {name: str(len(suite.findall(f"testcase{path}"))) for name, path in paths.items()}
    for element in (root, suite):
        element.attrib.update(counts, time=f"{run.seconds:.3f}")
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'
