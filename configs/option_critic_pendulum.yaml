model:
  class_path: hrl_lightning.agents.OptionCritic
  init_args:
    env_id: Pendulum-v1
    num_envs: 32
    total_steps: 256_000
    eval_every: 128_000
    eval_episodes: 100
    log_every: 12_800

    num_options: 3
    separate_policies: true  # On the critic's features, which keep changing, a good policy does not last.
    network: {hidden: [64, 64]}
    gamma: 0.95
    reward_scale: 0.05  # The critic is slow to fit values in the hundreds.
    temperature: 2
    entropy_bonus: 0.005
    deliberation_cost: 0.03
    epsilon: {start: 1.0, end: 0.3, steps: 50_000}
    update_every: 64
    huber: false
    optimizer: {lr: 3.0e-3}
    policy_lr: 5.0e-4
    termination_lr: 3.0e-4
    replay: {size: 100_000, half_life: 20_000, batch_size: 128, warmup_steps: 2_000}
    target: {every: 64}
