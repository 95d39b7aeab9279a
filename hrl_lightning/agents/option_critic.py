"""Option-critic (Bacon et al. 2017, arXiv 1609.05140), with a deliberation cost (Harb et al. 2018, 1709.04571)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hrl_lightning import losses
from hrl_lightning.agents.option_usage import track_usage
from hrl_lightning.agents.value_agent import ValueAgent
from hrl_lightning.data.recording import Episode
from hrl_lightning.data.replay import Segment
from hrl_lightning.errors import ConfigError
from hrl_lightning.networks.policies import make_policies
from hrl_lightning.networks.trunk import Trunk
from hrl_lightning.options import NonNegative, Positive, PositiveCount


class OptionCritic(ValueAgent):
    """Learns options' policies, their terminations and a critic that chooses among them.

    The policy's state is [the running option + 1, whether it was chosen at this step].
    """

    state_size = 2
    network_options = ValueAgent.network_options | {"num_options", "separate_policies"}

    def __init__(
        self,
        num_options: PositiveCount = 4,
        temperature: Positive = 1.0,
        entropy_bonus: NonNegative = 0.01,
        termination_margin: NonNegative = 0.01,
        deliberation_cost: NonNegative = 0.0,
        separate_policies: bool = False,
        policy_lr: Positive | None = None,
        termination_lr: Positive | None = None,
        **kwargs: Any,
    ) -> None:
        """
        Args:
            num_options: How many options there are.
            temperature: Divides a softmax policy's logits, or multiplies a Gaussian one's variance.
            entropy_bonus: Weighs the entropy of the options' policies.
            termination_margin: ξ, by which another option must be better before termination becomes likelier.
            deliberation_cost: η, charged at each termination. It lengthens options.
            separate_policies: Give the options' policies a trunk of their own, which their loss trains.
            policy_lr: The learning rate of the options' policies; by default the optimiser's.
            termination_lr: That of their terminations.
        """
        super().__init__(**kwargs)
        if self.replay_options.size < self.update_every + self.num_envs * self.clock.burst:
            raise ConfigError("model.replay.size: raise it to at least update_every + num_envs × burst.")
        self.num_options, self.temperature, self.entropy_bonus = num_options, temperature, entropy_bonus
        self.termination_margin, self.deliberation_cost = termination_margin, deliberation_cost
        self.separate_policies, self.policy_lr, self.termination_lr = separate_policies, policy_lr, termination_lr

    def build(self) -> None:
        self.build_critic(self.num_options)
        self.policies = make_policies(self.critic.trunk.size, self.spaces, self.num_options, self.temperature)
        if self.separate_policies:
            self.policy_trunk = Trunk(self.spaces.parts, self.trunk_options)
        self.terminations = nn.Sequential(nn.Linear(self.critic.trunk.size, self.num_options), nn.Sigmoid())

    def configure_optimizers(self) -> torch.optim.Optimizer:
        options = self.optimizer_options
        rates: dict[nn.Module, float | None] = {self.critic: None, self.policies: self.policy_lr}
        rates[self.terminations] = self.termination_lr
        if self.separate_policies:
            rates[self.policy_trunk] = self.policy_lr
        return options.make([{"params": part.parameters(), "lr": rate or options.lr} for part, rate in rates.items()])

    # Acting: call and return.

    def all_policies(self, obs: Tensor, features: Tensor) -> Tensor:
        return self.policies(self.policy_trunk(obs) if self.separate_policies else features.detach())

    def forward(self, obs: Tensor, state: Tensor, rng: np.random.Generator | None = None) -> tuple[Tensor, Tensor]:
        features, running = self.critic.trunk(obs), state[:, :1].long() - 1
        draws = self.tensor((rng or self.chance).random(running.shape))
        choosing = (running < 0) | (draws < self.terminations(features).gather(1, running.clamp(min=0)))
        option = self.choose(self.critic.values(features), rng).where(choosing, running)
        action = self.policies.act(of_option(self.all_policies(obs, features), option), rng)
        return action, torch.cat([option + 1, choosing], 1).float()

    def explore(self, obs: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        action, new_state = super().explore(obs, state)
        track_usage(self.report.averages, "options", self.num_options, state, new_state)
        return action, new_state

    def exploit(self, obs: np.ndarray, state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        action, new_state = super().exploit(obs, state)
        track_usage(self.report.averages, "eval_options", self.num_options, state, new_state)
        return action, new_state

    def explain(self, episode: Episode) -> dict[str, np.ndarray]:
        return {"options": episode.state[:, 0].astype(int) - 1}

    # Learning.

    def prepare(self) -> None:
        if self.update_every % (ranks := self.trainer.world_size):
            raise ConfigError(f"model.update_every: give a multiple of {ranks}, so each rank has whole fresh steps.")
        super().prepare()

    def sample(self) -> list[tuple[int, Segment[Tensor]]]:
        """Each minibatch is `batch_size` replayed steps, then the fresh ones since the update before."""
        batch, ranks = [], self.trainer.world_size
        for number in self.due():
            end = (self.first_update - self.clock.stride + (number + 1) * int(self.update_every)) // ranks
            fresh = np.arange(end - int(self.update_every) // ranks, end)
            batch.append((number, self.steps_from(np.concatenate([self.draw_rows(), fresh]))))
        return batch

    def loss(self, steps: Segment[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        """Only the critic's term trains its trunk, and only it learns from replayed steps."""
        replayed, fresh = slice(self.replay_options.batch_size), slice(self.replay_options.batch_size, None)
        option, next_obs, going_on = steps.state[:, :1].long() - 1, steps.next_obs[:, 0], ~steps.terminated
        features = self.critic.trunk(steps.obs)
        value = of_option(self.critic.values(features), option)
        with torch.no_grad():
            next_features = self.critic.trunk(next_obs)
        termination = of_option(self.terminations(next_features), option)

        with torch.no_grad():
            arrival = losses.value_on_arrival(*self.stay_or_leave(self.target_critic(next_obs), option), termination)
            target = steps.reward[:, 0] + self.gamma * going_on * arrival
        critic_loss, logged = losses.critic_fit(value[None, replayed], target[replayed], self.huber)

        policies = self.all_policies(steps.obs[fresh], features[fresh])
        policy = of_option(policies, option[fresh])
        log_probability = self.policies.log_probability(policy, steps.action[fresh, 0])
        advantage, entropy = (target - value)[fresh], self.policies.entropy(policy)
        actor_loss = losses.policy_gradient_loss(log_probability, advantage, entropy, self.entropy_bonus).mean()

        staying, leaving = self.stay_or_leave(self.critic.values(next_features[fresh]), option[fresh])
        stopping = losses.termination_loss(termination[fresh], staying, leaving, self.termination_margin)
        termination_loss = (stopping * going_on[fresh]).mean()

        logged |= {"actor_loss": actor_loss, "termination_loss": termination_loss, "entropy": entropy.mean()}
        logged["option_difference"] = self.difference(policies.detach())
        return critic_loss + actor_loss + termination_loss, logged

    def stay_or_leave(self, values: Tensor, option: Tensor) -> tuple[Tensor, Tensor]:
        """Q(s', ω), and V(s') - η. The cost is due even if ω is chosen again."""
        return of_option(values, option), values.amax(1) - self.deliberation_cost

    def difference(self, policies: Tensor) -> Tensor:
        """The mean Hellinger distance between two options' policies: 0 if all are alike, and at most 1."""
        count = self.num_options
        first, second = torch.triu_indices(count, count, int(count > 1), device=policies.device)
        return (1 - self.policies.overlap(policies[:, first], policies[:, second])).clamp(min=0).sqrt().mean()


def of_option(per_option: Tensor, option: Tensor) -> Tensor:
    """Each row's entry for its option. per_option: [B, options, ...]; option: [B, 1]."""
    return per_option[torch.arange(option.shape[0], device=option.device), option[:, 0]]
