model:
  class_path: hrl_lightning.agents.OptionCritic
  init_args:
    env_id: Pendulum-v1
    num_envs: 16  # Their episodes run in step, so with more, many updates in a row would see only balancing.
    total_steps: 448_000
    eval_every: 224_000
    eval_episodes: 100
    log_every: 12_800

    num_options: 3
    separate_policies: true  # On the critic's features, which keep changing, a good policy does not last.
    network: {hidden: [64, 64]}
    gamma: 0.95
    entropy_bonus: 0.15
    deliberation_cost: 0.1
    epsilon: {start: 1.0, end: 0.3, steps: 50_000}
    update_every: 128
    huber: false
    optimizer: {lr: 5.0e-3}
    policy_lr: 5.0e-4
    termination_lr: 3.0e-4
    replay: {size: 100_000, half_life: 30_000, batch_size: 256, warmup_steps: 2_000}
    target: {every: 128}
