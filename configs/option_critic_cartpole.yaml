model:
  class_path: hrl_lightning.agents.OptionCritic
  init_args:
    env_id: CartPole-v1
    num_envs: 64
    total_steps: 288_000
    eval_every: 144_000
    eval_episodes: 100
    log_every: 12_800

    num_options: 2
    separate_policies: true  # On the critic's features, which keep changing, a good policy does not last.
    network: {hidden: [64, 64]}
    gamma: 0.99
    entropy_bonus: 0.02
    deliberation_cost: 0.5
    epsilon: {start: 1.0, end: 0.1, steps: 20_000}
    update_every: 64
    huber: false
    optimizer: {lr: 2.0e-3}
    policy_lr: 1.0e-3
    termination_lr: 3.0e-4
    replay: {size: 100_000, half_life: 20_000, batch_size: 256, warmup_steps: 1_000}
    target: {every: 64, tau: 0.5}
