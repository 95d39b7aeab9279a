model:
  class_path: hrl_lightning.agents.Wolpertinger
  init_args:
    env_id: hrl/PuddlePlan-v0
    num_envs: 16
    total_steps: 20_000
    eval_every: 10_000
    eval_episodes: 1  # The task and the policy are deterministic.
    log_every: 2_000
    k: 10
    controller:
      hidden: [128, 128]
      actor_lr: 1.0e-4
      gamma: 1.0
      tau: 0.05
      batch_size: 64
      replay_size: 20_000
      warmup_steps: 2_000
      update_every: 8
      exploration_noise: 0.5
      reward_scale: 0.02
      saturation_penalty: 0.02
