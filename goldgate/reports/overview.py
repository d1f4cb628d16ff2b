"""A run's page, the same in the report and on the dashboard."""

from functools import cached_property
from unicodedata import normalize

from goldgate.experiment.run import Tally
from goldgate.reports import causes
from goldgate.reports.charts import Chart, run_charts
from goldgate.reports.shown import ShownRun, excerpt

_DIFF_FILES, _DIFF_CHARACTERS = 20, 30_000
_BREAKDOWN_ROWS = 50


def matches(query: str, *texts: str | None) -> bool:
    """Whether each word of a search stands in one of the texts."""
    haystack = normalize("NFC", " ".join(filter(None, texts))).casefold()
    return all(word in haystack for word in normalize("NFC", query).casefold().split())


class Overview(ShownRun):
    @cached_property
    def lines(self) -> dict[str, causes.CaseLine]:
        return causes.case_lines(self)

    @cached_property
    def sections(self) -> list[causes.Section]:
        return causes.sections(self.lines)

    @cached_property
    def ranked(self) -> list[causes.CaseLine]:
        """Every dev case, the most urgent first."""
        passing = [line for line in self.lines.values() if line.section == "passing"]
        return [line for section in self.sections for line in section.lines] + passing

    @cached_property
    def charts(self) -> list[Chart]:
        return run_charts(self.run, self.all_results)

    @cached_property
    def diffs(self) -> list[tuple[str, list[str]]]:
        """The lines of each changed file of the agent, without the diff's header."""
        if not self.run.changed:
            return []
        from goldgate.experiment.changes import file_diffs

        found = []
        for path, diff in file_diffs(self.store, self.run)[:_DIFF_FILES]:
            lines = excerpt(diff, _DIFF_CHARACTERS).splitlines()
            found.append((path, lines[2:] if diff.startswith("--- ") else lines))
        return found

    @property
    def breakdowns(self) -> dict[str, list[tuple[str, Tally | None, Tally]]]:
        """By each field that tells cases apart: the baseline's and the candidate's tally, the worst first."""
        before = self.run.baseline_metrics.by if self.run.baseline_metrics else {}
        return {
            field: [
                (name, before.get(field, {}).get(name), tally)
                for name, tally in sorted(tallies.items(), key=lambda entry: entry[1].success_rate or 0)[
                    :_BREAKDOWN_ROWS
                ]
            ]
            for field, tallies in self.run.metrics.by.items()
            if len(tallies) > 1
        }

    def search(self, query: str, section: str) -> list[causes.CaseLine]:
        lines = [line for line in self.ranked if line.section == section] if section else self.ranked
        return [line for line in lines if self._matches(query, line)] if query.strip() else lines

    def _matches(self, query: str, line: causes.CaseLine) -> bool:
        case = self.cases[line.case_id]
        labels = (case.test_name, case.task_type, case.scenario_type, case.risk_level, case.layer)
        return matches(query, case.case_id, *labels, case.input, line.cause, line.reason)
