model:
  class_path: hrl_lightning.agents.Wolpertinger
  init_args:
    env_id: CartPole-v1
    num_envs: 8
    total_steps: 60_000
    eval_every: 30_000
    eval_episodes: 100
    log_every: 4_000
    k: 2  # Both actions. With 1, the actor can stick at a corner that is equally far from the two.
    n_step: 5
    controller:
      hidden: [64, 64]
      actor_lr: 3.0e-4
      gamma: 0.99
      tau: 0.02
      averaging: 0.005
      batch_size: 128
      replay_size: 60_000
      warmup_steps: 2_000
      update_every: 8
      exploration_noise: 0.3
      reward_scale: 0.1
      standardise: true
      saturation_penalty: 0.01
