"""The settings of the TD3 learner in `controller.py`."""

from dataclasses import dataclass, field

from hrl_lightning.data.clock import linear_schedule
from hrl_lightning.options import Count, Fraction, NonNegative, Positive, PositiveCount, PositiveFraction


@dataclass(frozen=True, kw_only=True)
class ControllerOptions:
    """The settings of one TD3 learner.

    Args:
        hidden: The widths of the actor's and the critics' hidden layers.
        critics: How many there are. Targets take the least of their values.
        batch_norm: Batch-normalise every layer's inputs in the actor, and the state in the critics.
        invert_gradients: Keep an actor without tanh within bounds, by scaling its gradients to the room that is left.
        actor_lr: Adam's learning rate for the actor.
        critic_lr: Adam's learning rate for the critics.
        critic_weight_decay: The L2 penalty on their weights.
        gamma: The discount.
        tau: How far the targets move towards the networks at each actor update.
        tau_start: Its value at step 0, from which it changes linearly until `tau_steps`; null for no schedule.
        tau_steps: The step from which `tau` holds.
        averaging: How far evaluation's copy of the actor moves towards it at each update; 1 is all the way.
        batch_size: Rows in a minibatch, on each rank.
        replay_size: Transitions kept, on each rank.
        warmup_steps: Steps of uniformly random actions before learning starts.
        update_every: Steps between critic updates; 0.5 makes two a step.
        policy_delay: Critic updates for each actor update.
        exploration_noise: The deviation of the noise on training actions.
        random_actions: The share of training actions that are drawn uniformly instead.
        target_noise: The deviation of the noise on the target's action.
        target_noise_clip: The limit of that noise.
        raw_noise: Give those three in the action's own units, not as shares of its half-range.
        huber: Fit the critics by the Huber loss, not the squared error.
        reward_scale: Multiplies the rewards that are learnt from.
        saturation_penalty: Weighs the actor's squared output before tanh in its loss.
        observe: The state dimensions that the networks see; all by default.
        ignore: State dimensions that they do not see.
        standardise: Standardise the state by its mean and deviation over the warm-up.
        goal_scale: Divides the goals, or the subgoal, that the networks see.
        fourier_pairs: How many random Fourier features of the achieved goal they see.
        fourier_frequency: The deviation of those features' frequencies.
    """

    hidden: list[PositiveCount] = field(default_factory=lambda: [256, 256])
    critics: PositiveCount = 2
    batch_norm: bool = False
    invert_gradients: bool = False
    actor_lr: Positive = 1e-3
    critic_lr: Positive = 1e-3
    critic_weight_decay: NonNegative = 0.0
    gamma: Fraction = 0.99
    tau: Fraction = 0.005
    tau_start: Fraction | None = None
    tau_steps: PositiveCount = 100_000
    averaging: PositiveFraction = 1.0
    batch_size: PositiveCount = 256
    replay_size: PositiveCount = 1_000_000
    warmup_steps: Count = 10_000
    update_every: Positive = 1.0
    policy_delay: PositiveCount = 2
    exploration_noise: NonNegative = 0.1
    random_actions: Fraction = 0.0
    target_noise: NonNegative = 0.2
    target_noise_clip: NonNegative = 0.5
    raw_noise: bool = False
    huber: bool = False
    reward_scale: Positive = 1.0
    saturation_penalty: NonNegative = 0.0
    observe: list[Count] | None = None
    ignore: list[Count] = field(default_factory=list)
    standardise: bool = False
    goal_scale: Positive = 1.0
    fourier_pairs: Count = 0
    fourier_frequency: Positive = 0.2

    def tau_at(self, steps: int) -> float:
        return self.tau if self.tau_start is None else linear_schedule(self.tau_start, self.tau, self.tau_steps, steps)


NETWORK_OPTIONS = {
    *("hidden", "critics", "batch_norm", "invert_gradients"),
    *("observe", "ignore", "standardise", "goal_scale", "fourier_pairs", "fourier_frequency"),
}
