model:
  class_path: hrl_lightning.agents.Wolpertinger
  init_args:
    env_id: InvertedPendulum-v5
    num_envs: 4
    total_steps: 30_000
    eval_every: 15_000
    eval_episodes: 20
    log_every: 2_000
    bins: 1_000_000
    k: 10
    n_step: 5
    controller:
      hidden: [64, 64]
      actor_lr: 3.0e-4
      gamma: 0.98
      tau: 0.01
      averaging: 0.005
      batch_size: 128
      replay_size: 50_000
      warmup_steps: 2_000
      update_every: 4
      random_actions: 0.02
      reward_scale: 0.1
      standardise: true
      saturation_penalty: 0.01
