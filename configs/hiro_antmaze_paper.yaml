# HIRO with the paper's settings and none of our additions. Change env_id for hrl/AntPush-v0 or hrl/AntFall-v0.
model:
  class_path: hrl_lightning.agents.HIRO
  init_args:
    env_id: hrl/AntMaze-v0
    num_envs: 1
    total_steps: 10_000_000
    eval_every: 200_000
    eval_episodes: 50
    compile: true
    threads: null
    window: 10
    subgoal_dims: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]
    subgoal_limits: [10, 10, 0.5, 1, 1, 1, 1, 0.5, 0.3, 0.5, 0.3, 0.5, 0.3, 0.5, 0.3]
    low: &paper
      hidden: [300, 300]
      actor_lr: 1.0e-4
      critic_lr: 1.0e-3
      gamma: 0.99
      tau: 0.005
      batch_size: 100
      replay_size: 200_000
      warmup_steps: 2_500
      update_every: 1
      policy_delay: 2
      huber: true
      raw_noise: true
      exploration_noise: 1.0
      target_noise: 0.2
      target_noise_clip: 0.5
      ignore: [0, 1]  # x and y. The high level sees them as the achieved goal.
    high:
      <<: *paper
      update_every: 10
      reward_scale: 0.1
