model:
  class_path: hrl_lightning.agents.DDPG
  init_args:
    env_id: LunarLanderContinuous-v3  # Needs the extra `box2d`.
    num_envs: 8
    total_steps: 200_000
    eval_every: 100_000
    eval_episodes: 50
    log_every: 10_000
    n_step: 5
    controller:
      hidden: [128, 128]
      actor_lr: 5.0e-4
      gamma: 0.99
      tau: 0.01
      averaging: 0.002
      batch_size: 128
      replay_size: 200_000
      warmup_steps: 5_000
      update_every: 8
      exploration_noise: 0.2
      reward_scale: 0.1
      saturation_penalty: 0.01
