model:
  class_path: hrl_lightning.agents.REINFORCE
  init_args:
    env_id: CartPole-v1
    num_envs: 16
    total_steps: 200_000
    eval_every: 100_000
    eval_episodes: 100
    log_every: 10_000

    update_every: 800
    network: {hidden: [64, 64], activation: tanh}
    actor_optimizer: {lr: 2.0e-3}
    critic_optimizer: {lr: 1.0e-2}
