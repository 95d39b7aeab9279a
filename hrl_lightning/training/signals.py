"""Turns requests to stop into a flag, which the run reads between updates."""

import signal
from collections.abc import Iterable
from typing import Any

# Slurm warns with SIGUSR1 or SIGUSR2, which Windows lacks.
STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2")]


class StopRequest:
    """`received` is the first signal that came, or 0. A second Ctrl-C interrupts at once."""

    def __init__(self) -> None:
        self.received = 0
        self._outer: dict[int, Any] = {}

    def listen(self, signals: Iterable[int] = STOP_SIGNALS) -> None:
        self._outer = {number: signal.signal(number, self._note) for number in signals}

    def stop_listening(self) -> None:
        while self._outer:
            signal.signal(*self._outer.popitem())

    def _note(self, number: int, frame: object) -> None:
        if self.received == number == signal.SIGINT:
            raise KeyboardInterrupt
        self.received = self.received or number
