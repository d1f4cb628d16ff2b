"""How far a run has come, and the bar that shows it."""

import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_QUIET_SECONDS = 0.5
_LOG_SECONDS = 15


@dataclass
class Progress:
    done: int = 0
    planned: int = 0
    """It grows with each round that the gate asks for."""
    resumed: int = 0
    cost_usd: float | None = None
    finished: bool = False


Observer = Callable[[Progress], None]


class ProgressBar:
    """On stderr: a bar on a terminal, a line now and then in a log, and nothing for a run that ends at once."""

    def __init__(self) -> None:
        self._started = self._logged = time.monotonic()
        self._bar: Any = None
        self._told_of_resuming = False

    def __call__(self, progress: Progress) -> None:
        if progress.resumed and not self._told_of_resuming:
            self._told_of_resuming = True
            print(f"Resuming an interrupted run: {progress.resumed:,} trials are already done.", file=sys.stderr)
        moment = time.monotonic()
        if progress.finished and self._bar is not None:
            self._bar.close()
            self._bar = None
        if progress.finished or moment - self._started < _QUIET_SECONDS:
            return
        on_terminal = sys.stderr.isatty()
        if not on_terminal and moment - self._logged < _LOG_SECONDS:
            return
        from tqdm import tqdm

        cost = "cost unknown" if progress.cost_usd is None else f"${progress.cost_usd:,.4f}"
        if on_terminal:
            if self._bar is None:
                self._bar = tqdm(initial=progress.done, total=progress.planned, unit="trial", leave=False, miniters=0)
            self._bar.total = progress.planned
            self._bar.set_postfix_str(cost, refresh=False)
            self._bar.update(progress.done - self._bar.n)
        else:
            self._logged, elapsed = moment, moment - self._started
            print(tqdm.format_meter(progress.done, progress.planned, elapsed, 0, unit="trial"), cost, file=sys.stderr)
