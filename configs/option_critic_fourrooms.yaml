# The paper's transfer experiment: after 1,000 episodes the goal moves into the lower-right room.
model:
  class_path: hrl_lightning.agents.OptionCritic
  init_args:
    env_id: hrl/FourRooms-v0
    num_envs: 16
    total_steps: 44_000
    eval_every: 44_000
    eval_episodes: 256
    log_every: 2_000
    switch:
      after_episodes: 1_000
      env_kwargs:
        goal: [68, 69, 70, 71, 72, 78, 79, 80, 81, 82, 89, 90, 91, 92, 93, 99, 100, 101, 102, 103]

    num_options: 4
    network: {hidden: []}  # Linear in a one-hot cell: a table.
    gamma: 0.99
    entropy_bonus: 0.004
    deliberation_cost: 0.01
    epsilon: {start: 0.2, end: 0.2}
    update_every: 16
    optimizer: {lr: 0.005, eps: 5.0e-5}
    policy_lr: 0.12
    replay: {size: 2_000, batch_size: 256, warmup_steps: 128}
    target: {every: 16}
