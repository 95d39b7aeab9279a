"""A penalty for leaving a posture, stated in the config so that no algorithm knows about bodies."""

from dataclasses import dataclass, field

from torch import Tensor

from hrl_lightning.options import Count, NonNegative


@dataclass(frozen=True, kw_only=True)
class Posture:
    """Charges `penalty` for each step that ends with the sum of squares over `dims` above `limit`.

    Args:
        dims: State dimensions, such as a quaternion's x and y.
        limit: The largest sum of squares that is free.
        penalty: The cost of a step beyond it, before `reward_scale`.
    """

    dims: list[Count] = field(default_factory=list)
    limit: NonNegative = 0.0
    penalty: NonNegative = 0.0

    def cost(self, obs: Tensor) -> Tensor | float:
        if not self.penalty:
            return 0.0
        return self.penalty * (obs[..., self.dims].square().sum(-1) > self.limit)
