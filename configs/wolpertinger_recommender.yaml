model:
  class_path: hrl_lightning.agents.Wolpertinger
  init_args:
    env_id: hrl/Recommender-v0
    num_envs: 16
    total_steps: 100_000
    eval_every: 100_000
    eval_episodes: 1_000
    log_every: 5_000
    k_fraction: 0.01
    controller:
      hidden: [64, 64]
      actor_lr: 1.0e-3
      critic_lr: 2.0e-3
      gamma: 0.5
      tau: 0.02
      batch_size: 64
      replay_size: 100_000
      warmup_steps: 20_000
      update_every: 16
      exploration_noise: 0.2
      random_actions: 0.1
      saturation_penalty: 0.01
