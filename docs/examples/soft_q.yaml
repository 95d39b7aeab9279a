model:
  class_path: soft_q.SoftQ
  init_args:
    env_id: CartPole-v1
    num_envs: 4
    total_steps: 8_000
    eval_every: 4_000
    log_every: 1_000
