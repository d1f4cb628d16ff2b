"""A run's page, the same in the report and on the dashboard."""

import re
from contextlib import suppress
from functools import cached_property
from unicodedata import normalize

from msgspec import Struct

from goldgate.errors import StoreError
from goldgate.experiment.run import Tally
from goldgate.gate.decision import Reason
from goldgate.reports import causes
from goldgate.reports.charts import Chart, run_charts
from goldgate.reports.diffs import DiffLine, changed_files
from goldgate.reports.figures import words
from goldgate.reports.shown import ShownRun, excerpt

_BREAKDOWN_ROWS = 50
_LARGE_TRIALS = 20_000


def matches(query: str, *texts: str | None) -> bool:
    """Whether each word of a search stands in one of the texts."""
    haystack = normalize("NFC", " ".join(filter(None, texts))).casefold()
    return all(map(haystack.__contains__, normalize("NFC", query).casefold().split()))


class _Digest(Struct):
    lines: dict[str, causes.CaseLine]
    charts: list[Chart]
    diffs: dict[str, list[DiffLine]]


class Overview(ShownRun):
    @cached_property
    def _digest(self) -> _Digest:
        """A large run's is stored with its report, so that its page needs neither its index nor its dataset."""
        key, large = f"reports/digests/2/{self.run.run_id}.json.gz", self.run.metrics.trials > _LARGE_TRIALS
        digest = self.store.find(key, _Digest) if large else None
        if digest is None:
            diffs = changed_files(self.store, self.run) if self.run.changed else {}
            digest = _Digest(causes.case_lines(self), run_charts(self.run, self.all_results), diffs)
            if large:
                with suppress(StoreError):  # The dashboard may have the right to read only.
                    self.store.write(key, digest)
        return digest

    @property
    def lines(self) -> dict[str, causes.CaseLine]:
        return self._digest.lines

    @property
    def charts(self) -> list[Chart]:
        return self._digest.charts

    @cached_property
    def sections(self) -> list[causes.Section]:
        return causes.sections(self.lines)

    @cached_property
    def ranked(self) -> list[causes.CaseLine]:
        """Every dev case, the most urgent first."""
        passing = [line for line in self.lines.values() if line.section == "passing"]
        return [line for section in self.sections for line in section.lines] + passing

    @property
    def diffs(self) -> dict[str, list[DiffLine]]:
        return self._digest.diffs

    @property
    def statuses(self) -> dict[str, str]:
        """The gate's word on each metric of the whole set."""
        return {words(row.metric): row.status for row in self.run.decision.rows if row.group is None}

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

    def around_cases(self, reason: Reason) -> list[str]:
        """A reason's text, cut so that every second piece is the id of a case that it lists."""
        text = excerpt(reason.text, 2000)
        named = sorted((name for name in reason.cases[:50] if name in self.lines), key=len, reverse=True)
        listed = rf"(?:^|(?<=[:,] )|(?<=and )|(?<=ase ))({'|'.join(map(re.escape, named))})(?=[,.:;)]?(?: |$))"
        return re.split(listed, text) if named else [text]

    def search(self, query: str, section: str) -> list[causes.CaseLine]:
        lines = [line for line in self.ranked if line.section == section] if section else self.ranked
        if not query.strip():
            return lines
        return [
            line
            for line in lines
            if matches(query, line.case_id, line.task_type, line.scenario_type, line.keywords, line.cause, line.reason)
        ]
