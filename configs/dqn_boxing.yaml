model:
  class_path: hrl_lightning.agents.DQN
  init_args:
    env_id: ALE/Boxing-v5
    num_envs: 8
    total_steps: 240_000
    eval_every: 240_000
    eval_episodes: 10
    log_every: 10_000
    fast_matmul: true
    threads: null

    gamma: 0.95  # A punch scores at once.
    dueling: true
    n_step: 3
    network: {convolutions: [[16, 8, 4], [32, 4, 2]], hidden: [256]}  # null for each gives the Nature network.
    optimizer: {lr: 4.0e-4, eps: 1.0e-5, max_grad_norm: 10}
    update_every: 8
    replay: {size: 100_000, batch_size: 64, warmup_steps: 10_000}
    target: {every: 1_000}
    epsilon: {start: 1.0, end: 0.05, steps: 50_000, evaluation: 0.001}
