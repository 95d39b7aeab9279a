model:
  class_path: hrl_lightning.agents.TD3
  init_args:
    env_id: HalfCheetah-v5
    num_envs: 8
    total_steps: 900_000
    eval_every: 100_000
    eval_episodes: 10
    log_every: 16_000
    compile: true
    threads: null
    controller:
      hidden: [256, 256]
      actor_lr: 7.0e-4
      critic_lr: 7.0e-4
      tau: 0.01
      averaging: 0.01
      warmup_steps: 16_000
      update_every: 4
      standardise: true
      saturation_penalty: 0.001
