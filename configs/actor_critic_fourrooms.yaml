# The flat agent to compare with option_critic_fourrooms.yaml, on the same protocol.
model:
  class_path: hrl_lightning.agents.ActorCritic
  init_args:
    env_id: hrl/FourRooms-v0
    num_envs: 16
    total_steps: 54_000
    eval_every: 54_000
    eval_episodes: 256
    log_every: 2_000
    switch:
      after_episodes: 1_000
      env_kwargs:
        goal: [68, 69, 70, 71, 72, 78, 79, 80, 81, 82, 89, 90, 91, 92, 93, 99, 100, 101, 102, 103]

    network: {hidden: []}  # Linear in a one-hot cell: a table.
    gamma: 0.99
    entropy_bonus: 0.006
    n_step: 4
    decay: 0.5
    actor_optimizer: {lr: 0.1, eps: 5.0e-4}
    critic_optimizer: {lr: 0.02, eps: 5.0e-4}
