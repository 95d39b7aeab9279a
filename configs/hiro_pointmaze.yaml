# The paper's algorithm, with none of our additions; only sizes, rates and noise are tuned.
model:
  class_path: hrl_lightning.agents.HIRO
  init_args:
    env_id: hrl/PointMaze-v0
    num_envs: 32
    total_steps: 300_000
    eval_every: 100_000
    eval_episodes: 50
    log_every: 16_000
    window: 10
    subgoal_dims: [0, 1]
    subgoal_limits: [10, 10]
    low:
      hidden: [32, 32]
      gamma: 0.9
      batch_size: 100
      replay_size: 200_000
      warmup_steps: 2_500
      update_every: 64
      tau: 0.02
      huber: true
      exploration_noise: 0.2
      ignore: [0, 1]
    high:
      hidden: [128, 128]
      gamma: 0.9
      tau: 0.02
      batch_size: 100
      replay_size: 200_000
      warmup_steps: 32_000
      update_every: 32
      huber: true
      reward_scale: 0.01
      exploration_noise: 0.5
      ignore: [0, 1]
