model:
  class_path: hrl_lightning.agents.TD3
  init_args:
    env_id: Pendulum-v1
    num_envs: 8
    total_steps: 16_000
    eval_every: 16_000
    eval_episodes: 300
    log_every: 2_000
    n_step: 3
    controller:
      hidden: [64, 64]
      actor_lr: 4.0e-3
      critic_lr: 5.0e-3
      gamma: 0.985
      tau: 0.06
      batch_size: 128
      replay_size: 100_000
      warmup_steps: 1_600
      update_every: 4
      exploration_noise: 0.2
      reward_scale: 0.1
