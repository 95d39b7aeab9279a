model:
  class_path: hrl_lightning.agents.HIRO
  init_args:
    env_id: boat:Boat-v0  # boat.py registers it.
    num_envs: 16
    total_steps: 20_000
    eval_every: 10_000
    eval_episodes: 50
    log_every: 2_000

    subgoal_dims: [0, 1]  # The boat's x and y,
    subgoal_limits: [3, 3]  # by about as much as it can move
    window: 5  # in this many steps.
    intrinsic_progress: true
    goals: {progress_reward: true}
    low: &level
      hidden: [64, 64]
      actor_lr: 2.0e-3
      critic_lr: 2.0e-3
      gamma: 0.8
      tau: 0.05
      batch_size: 128
      warmup_steps: 1_000
      update_every: 16
      exploration_noise: 0.2
      saturation_penalty: 0.01
      ignore: [0, 1]  # Rowing is the same everywhere. The high level sees x and y as the achieved goal.
      goal_scale: 2
    high:
      <<: *level
      gamma: 0.5
      goal_scale: 4
