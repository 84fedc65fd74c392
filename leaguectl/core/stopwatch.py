"""Where the time goes."""

from collections import defaultdict
from collections.abc import Mapping
from time import perf_counter


class Stopwatch:
    """Charges the time since its last reading to a named account."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._last = perf_counter()

    def charge(self, account: str) -> None:
        now = perf_counter()
        self.seconds[account] += now - self._last
        self._last = now

    def replace(self, accounts: Mapping[str, float]) -> None:
        """Charges another process's times, in place of the time that was spent waiting for it."""
        for account, seconds in accounts.items():
            self.seconds[account] += seconds
        self._last = perf_counter()

    def restart(self) -> None:
        """Empties every account, and starts from now."""
        self.seconds.clear()
        self._last = perf_counter()
