"""A body's view of the world, stated in the config so that no algorithm knows about bodies."""

from dataclasses import dataclass, field

from torch import Tensor

from hrl_lightning.options import Count


@dataclass(frozen=True, kw_only=True)
class Heading:
    """Turns a state about the vertical until the body faces along x, so that one gait serves every direction.

    Args:
        quaternion: The first of the four state dimensions (w, x, y, z) of the body's orientation; null for no turn.
        vectors: The x dimension of each other (x, y) pair in the world's frame, such as a velocity.
    """

    quaternion: Count | None = None
    vectors: list[Count] = field(default_factory=list)

    @property
    def dims(self) -> list[int]:
        if self.quaternion is None:
            return []
        return [*range(self.quaternion, self.quaternion + 4), *(x + offset for x in self.vectors for offset in (0, 1))]

    def turn(self, rows: Tensor, subgoal: int) -> Tensor:
        """Turn the orientation, the `vectors`, and the pair at `subgoal`."""
        if self.quaternion is None:
            return rows
        first = self.quaternion
        w, z = rows[..., first], rows[..., first + 3]
        norm = (w * w + z * z).sqrt().clamp(min=1e-6)
        half_cos, half_sin = w / norm, z / norm
        cos, sin = half_cos * half_cos - half_sin * half_sin, 2 * half_cos * half_sin
        turned = rows.clone()
        turned[..., first], turned[..., first + 3] = norm, 0.0
        for dim, c, s in [(first + 1, half_cos, half_sin), *((dim, cos, sin) for dim in [*self.vectors, subgoal])]:
            x, y = rows[..., dim], rows[..., dim + 1]
            turned[..., dim], turned[..., dim + 1] = c * x + s * y, c * y - s * x
        return turned
