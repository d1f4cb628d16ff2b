"""The spend cap as the judge meets it. Its questions queue up behind a quick agent, so each call looks for itself."""

import threading

from goldgate.errors import RunStopped


class Allowance:
    def __init__(self, cap_usd: float | None) -> None:
        self._cap_usd, self._spent_usd = cap_usd, 0.0
        self._lock = threading.Lock()

    def check(self) -> None:
        """Raises unless another call may be paid for."""
        if self._cap_usd and self._spent_usd >= self._cap_usd:
            raise RunStopped(
                f"${self._spent_usd:.4f} is spent, and the cap is ${self._cap_usd:g}. Raise `max_spend_usd` "
                "(--max-spend). No case is blamed, and the same command goes on from the judge's stored answers."
            )

    def spend(self, usd: float | None) -> None:
        if usd is None and self._cap_usd:
            raise RunStopped(
                f"A spend cap of ${self._cap_usd:g} is set, but the cost of the judge is unknown, so the cap cannot "
                "be held. Price its model under `costs:`, or remove the cap."
            )
        with self._lock:
            self._spent_usd += usd or 0.0
