model:
  class_path: hrl_lightning.agents.ActorCritic
  init_args:
    env_id: CartPole-v1
    num_envs: 32
    burst: 16
    total_steps: 160_000
    eval_every: 80_000
    eval_episodes: 100
    log_every: 8_000

    n_step: 16
    decay: 0.95
    network: {hidden: [64, 64], activation: tanh}
    actor_optimizer: {lr: 1.0e-3, max_grad_norm: 0.5}
    critic_optimizer: {lr: 5.0e-3}
