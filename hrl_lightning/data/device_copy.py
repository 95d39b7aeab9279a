"""A replay's rows on an accelerator, so that a minibatch is gathered there and only new rows are sent."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor


class DeviceCopy:
    """Follows a ring of host columns, which stay the ones that are saved."""

    def __init__(self, columns: Mapping[str, np.ndarray], device: torch.device) -> None:
        self._host, self.device, self._sent = columns, device, 0
        self._columns = {name: torch.empty_like(torch.from_numpy(c), device=device) for name, c in columns.items()}

    def take(self, name: str, rows: np.ndarray, added: int) -> Tensor:
        """`added` counts the rows that the ring has ever been given."""
        capacity = len(self._host[name])
        if self._sent < added:
            new = np.arange(max(self._sent, added - capacity), added) % capacity
            where, self._sent = torch.as_tensor(new, device=self.device), added
            for key, column in self._columns.items():
                column[where] = torch.as_tensor(self._host[key][new], device=self.device)
        return self._columns[name][torch.as_tensor(rows % capacity, device=self.device)]
