model:
  class_path: hrl_lightning.agents.DQN
  init_args:
    env_id: CartPole-v1
    env_kwargs: {render_mode: rgb_array}
    env_wrappers:
      - hrl_lightning.envs.pixels.FrameDifference: {rows: [160, 320], shape: [32, 120]}  # The cart and its pole.
    num_envs: 8
    total_steps: 60_000
    eval_every: 60_000
    eval_episodes: 30
    log_every: 4_000
    fast_matmul: true

    double: true
    n_step: 3
    huber: false
    network: {convolutions: [[16, 8, 4], [32, 3, 2]], hidden: [128]}
    optimizer: {lr: 1.0e-3}
    update_every: 8
    replay: {size: 60_000, batch_size: 64, warmup_steps: 1_000}
    target: {every: 500}
    epsilon: {start: 1.0, end: 0.05, steps: 20_000}
