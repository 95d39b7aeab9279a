# The flat baseline: hiro_antmaze.yaml's steps, as many updates as its two levels make, and its shared additions.
model:
  class_path: hrl_lightning.agents.TD3
  init_args:
    env_id: hrl/AntMaze-v0
    num_envs: 32
    total_steps: 500_000
    eval_every: 100_000
    eval_episodes: 50
    log_every: 16_000
    compile: true
    fast_matmul: true
    n_step: 5
    posture: {dims: [4, 5], limit: 0.35, penalty: 0.12}
    goals: {progress_reward: true, relabel: 0.5, rare: 0.85}
    controller:
      hidden: [128, 128]
      actor_lr: 3.0e-4
      gamma: 0.995
      tau: 0.03
      replay_size: 500_000
      warmup_steps: 8_000
      update_every: 10.67
      exploration_noise: 0.2
      target_noise: 0.1
      target_noise_clip: 0.3
      reward_scale: 3
      saturation_penalty: 0.01
      ignore: [0, 1, 29]  # It sees x and y as the achieved goal.
      standardise: true
      goal_scale: 10
      fourier_pairs: 16
