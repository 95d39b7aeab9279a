model:
  class_path: hrl_lightning.agents.DQN
  init_args:
    env_id: CartPole-v1
    num_envs: 8
    total_steps: 80_000
    eval_every: 40_000
    eval_episodes: 100
    log_every: 4_000

    gamma: 0.999  # A slow drift off the track ends an episode hundreds of steps later.
    n_step: 5
    huber: false  # The Huber loss all but ignores the rare failures, and values then grow without bound.
    network: {hidden: [128, 128]}
    optimizer: {lr: 2.0e-3}
    update_every: 8
    replay: {size: 100_000, batch_size: 128, warmup_steps: 1_000}
    target: {every: 64}
    epsilon: {start: 1.0, end: 0.15, steps: 8_000}
