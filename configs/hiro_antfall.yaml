# HIRO with the additions that docs/algorithms.md names. It lists where this differs from hiro_antmaze.yaml.
model:
  class_path: hrl_lightning.agents.HIRO
  init_args:
    env_id: hrl/AntFall-v0
    num_envs: 32
    total_steps: 1_800_000
    eval_every: 900_000
    eval_episodes: 50
    log_every: 16_000
    compile: true
    fast_matmul: true

    window: 20
    subgoal_dims: [0, 1]  # x and y
    subgoal_limits: [5, 5]
    correction: {samples: 2, stride: 5}

    # Learning to walk.
    low_steps: 350_000  # The gait has settled by then, and explores further without its noise.
    n_step: 5
    intrinsic_progress: true
    subgoal_jitter: 1.5
    direction_only: 0.3
    heading: {quaternion: 3, vectors: [15]}  # The torso's orientation and its x, y velocity.
    posture:
      dims: [4, 5]  # Its tilt.
      limit: 0.35
      penalty: 0.08  # Milder than in Push, as is the height's: a cautious gait cannot get round in 500 steps.
      height: {dim: 2, wanted: 4.66, span: 0.3, penalty: 0.05}  # The platform is 4 high.
      fallen: 0.7
      fall_penalty: 9
    low:
      hidden: [256, 256]
      actor_lr: 6.0e-4
      gamma: 0.97
      tau: 0.03
      averaging: 0.00125
      replay_size: 300_000
      warmup_steps: 8_000
      update_every: 16
      exploration_noise: 0.2
      target_noise: 0.1
      target_noise_clip: 0.3
      reward_scale: 3
      saturation_penalty: 0.01
      ignore: [0, 1, 29]  # x, y and the time
      standardise: true
      goal_scale: 0.5

    # Learning the way, past a block that it cannot see.
    goals:
      progress_reward: true
      bound_values: true
      relabel: 1.0
      rare: 0.75
      rare_cell: [2, 2, 3]  # Tall enough to hold a gait, and low enough to tell the bridge from the chasm's floor.
      rare_power: 2
      rare_draw_visits: 100  # Or it would keep aiming for places that it reached once by luck.
      practise_after: 10  # A way that is not practised soon can be lost again.
    wander: {probability: 0.02, at_goal: 0.75, windows: 5}
    practice: {saturation_penalty: 0.3}
    trail_steps: 50
    trace: {windows: 8, decay: 0.9}
    high:
      hidden: [128, 128]
      gamma: 0.97
      tau: 0.05
      averaging: 0.005
      batch_size: 128
      replay_size: 30_000
      warmup_steps: 16_000
      update_every: 64
      exploration_noise: 0.2
      random_actions: 0.02
      target_noise: 0.1
      target_noise_clip: 0.3
      saturation_penalty: 0.01
      observe: []  # Only its position, its trail and the goal.
      goal_scale: 10
      fourier_pairs: 16
