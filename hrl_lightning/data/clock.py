"""Time in environment steps, summed over all environments and ranks."""

import math
from dataclasses import dataclass
from typing import Any


def linear_schedule(start: float, end: float, duration: int, steps: int) -> float:
    """From `start` at step 0 to `end` at step `duration`, where it stays."""
    return start + (end - start) * min(steps / duration, 1)


@dataclass
class Clock:
    """Counts steps, `stride` to a vector step, and says what has fallen due. Learning comes once in a `burst`."""

    stride: int
    steps: int = 0
    evaluated_at: int = 0
    logged_at: int = 0
    burst: int = 1  # In vector steps.

    def round_up(self, steps: int) -> int:
        """To a whole vector step."""
        return -(-steps // self.stride) * self.stride

    def next_multiple(self, period: int, after: int) -> int:
        """The first vector step that reaches a multiple of `period` beyond `after`."""
        return self.round_up((after // period + 1) * period)

    @property
    def learning(self) -> bool:
        return self.steps % (self.stride * self.burst) == 0

    def due(self, period: float, start: int) -> range:
        """The numbers of the events, one each `period` steps from `start` on, in the burst that ends with this step."""
        if self.steps < start:
            return range(0)
        end = self.steps + self.stride - start
        return range(math.floor(max(end - self.stride * self.burst, 0) / period), math.floor(end / period))

    def state_dict(self) -> dict[str, Any]:
        return {"steps": self.steps, "evaluated_at": self.evaluated_at, "logged_at": self.logged_at}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
