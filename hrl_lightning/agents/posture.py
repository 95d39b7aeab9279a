"""A penalty for leaving a posture, stated in the config so that no algorithm knows about bodies."""

from dataclasses import dataclass, field

from torch import Tensor

from hrl_lightning.options import Count, NonNegative, Positive


@dataclass(frozen=True, kw_only=True)
class Posture:
    """Charges a step penalty × min(t / limit, 1)², where t is the sum of squares over `dims` that it ends with.

    The square leaves a gait's usual sway all but free, yet warns well before a fall.

    Args:
        dims: State dimensions, such as a quaternion's x and y.
        limit: The sum of squares at which the whole penalty is due.
        penalty: The most that a step costs, before `reward_scale`.
    """

    dims: list[Count] = field(default_factory=list)
    limit: Positive = 1.0
    penalty: NonNegative = 0.0

    def cost(self, obs: Tensor) -> Tensor | float:
        if not self.penalty:
            return 0.0
        return self.penalty * (obs[..., self.dims].square().sum(-1) / self.limit).clamp(max=1).square()
