# What peers.py runs. `ours` is a config's model, and `peer` holds the same settings under Stable-Baselines3's names.
# A run of `last` steps is timed in laps. The first holds the warm-up and any compilation, and does not count.
equal_work:
  &wide TD3, HalfCheetah, 256 × 256, batch 256:
    lap: 400
    last: 2_000
    ours:
      class_path: hrl_lightning.agents.TD3
      init_args: &cheetah
        env_id: HalfCheetah-v5
        compile: true
        controller: {hidden: [256, 256], batch_size: 256, warmup_steps: 300}
    peer: &peer_cheetah
      algorithm: TD3
      env_id: HalfCheetah-v5
      batch_size: 256
      learning_starts: 300
      noise: 0.1
      policy_kwargs: {net_arch: [256, 256]}

  DDPG, HalfCheetah, 256 × 256, batch 256:
    lap: 400
    last: 2_000
    ours: {class_path: hrl_lightning.agents.DDPG, init_args: *cheetah}
    peer: {<<: *peer_cheetah, algorithm: DDPG}

  &narrow TD3, Pendulum, 64 × 64, batch 64:
    lap: 1_000
    last: 8_000
    ours:
      class_path: hrl_lightning.agents.TD3
      init_args:
        env_id: Pendulum-v1
        compile: true
        controller: {hidden: [64, 64], batch_size: 64, warmup_steps: 800}
    peer:
      algorithm: TD3
      env_id: Pendulum-v1
      batch_size: 64
      learning_starts: 800
      noise: 0.1
      policy_kwargs: {net_arch: [64, 64]}

  &dqn DQN, CartPole, 256 × 256, batch 64, an update each 2 steps:
    lap: 2_048
    last: 16_384
    ours:
      class_path: hrl_lightning.agents.DQN
      init_args:
        env_id: CartPole-v1
        compile: true
        network: {hidden: [256, 256]}
        optimizer: {lr: 2.3e-3, max_grad_norm: 10}
        burst: 256
        update_every: 2
        replay: {batch_size: 64, warmup_steps: 1_000}
        target: {every: 256}
        epsilon: {end: 0.04, steps: 1_600}
    peer: &peer_dqn
      algorithm: DQN
      env_id: CartPole-v1
      learning_rate: 2.3e-3
      batch_size: 64
      buffer_size: 100_000
      learning_starts: 1_000
      target_update_interval: 256
      train_freq: 256
      gradient_steps: 128
      exploration_fraction: 0.16
      exploration_final_eps: 0.04
      policy_kwargs: {net_arch: [256, 256]}

  &a2c Actor-critic, CartPole, 64 × 64, 8 environments × 5 steps:
    lap: 8_000
    last: 80_000
    libraries: [stable_baselines3]
    ours:
      class_path: hrl_lightning.agents.ActorCritic
      init_args:
        env_id: CartPole-v1
        num_envs: 8
        compile: true
        burst: 5
        n_step: 5
        network: {hidden: [64, 64], activation: tanh}
        actor_optimizer: &adam {lr: 7.0e-4, eps: 1.0e-5, max_grad_norm: 0.5}
        critic_optimizer: *adam
    peer: {algorithm: A2C, env_id: CartPole-v1, num_envs: 8, use_rms_prop: false}

  DQN, Pong, Nature network, batch 32, an update each 4 steps:
    lap: 400
    last: 1_600
    libraries: [stable_baselines3]  # SBX's convolutions on a CPU are five times slower.
    ours:
      class_path: hrl_lightning.agents.DQN
      init_args:
        env_id: ALE/Pong-v5
        optimizer: {lr: 1.0e-4, max_grad_norm: 10}
        update_every: 4
        replay: {size: 100_000, batch_size: 32, warmup_steps: 300}
        epsilon: {end: 0.05, steps: 160}
    peer: {algorithm: DQN, env_id: ALE/Pong-v5, buffer_size: 100_000, batch_size: 32, learning_starts: 300}

# Shipped configs, and the row of `equal_work` whose Stable-Baselines3 they are held against.
shipped:
  hiro_antmaze_paper: {lap: 3_000, last: 9_000, against: *wide}
  option_critic_fourrooms: {lap: 8_800, last: 44_000}

# Until an evaluation of 100 episodes first reaches the score. One comes after each `every` steps.
# A peer takes the threads that were best for it in the row of `equal_work` that `threads_as` names.
to_a_score:
  Pendulum to −160:
    score: -160
    contests:
      td3_pendulum:
        every: 2_000
        threads_as: {tuned: *wide, on_ours: *narrow}
        tuned:  # The RL Zoo's.
          algorithm: TD3
          env_id: Pendulum-v1
          steps: 20_000
          gamma: 0.98
          buffer_size: 200_000
          learning_starts: 10_000
          noise: 0.1
          policy_kwargs: {net_arch: [400, 300]}
        on_ours:  # As far as they can be: a peer has one learning rate, and no reward scale.
          algorithm: TD3
          env_id: Pendulum-v1
          num_envs: 8
          steps: 32_000
          gradient_steps: 2
          n_steps: 3
          learning_rate: 4.0e-3
          gamma: 0.985
          tau: 0.06
          batch_size: 128
          learning_starts: 1_600
          noise: 0.2
          policy_kwargs: {net_arch: [64, 64]}

  CartPole to 475:
    score: 475
    contests:
      dqn_cartpole:
        every: 4_000
        threads_as: {tuned: *dqn, on_ours: *dqn}
        tuned: {<<: *peer_dqn, steps: 50_000, target_update_interval: 10}  # The RL Zoo's.
        on_ours:
          algorithm: DQN
          env_id: CartPole-v1
          num_envs: 8
          steps: 80_000
          train_freq: 1
          n_steps: 5
          learning_rate: 2.0e-3
          gamma: 0.999
          batch_size: 128
          learning_starts: 1_000
          target_update_interval: 64
          exploration_fraction: 0.1
          exploration_final_eps: 0.15
          policy_kwargs: {net_arch: [128, 128]}
      actor_critic_cartpole:
        every: 8_192
        threads_as: {tuned: *a2c, on_ours: *a2c}
        libraries: [stable_baselines3]
        tuned: {algorithm: A2C, env_id: CartPole-v1, num_envs: 8, steps: 500_000}  # The RL Zoo's are the defaults.
        on_ours:
          algorithm: A2C
          env_id: CartPole-v1
          num_envs: 32
          steps: 320_000
          n_steps: 16
          gae_lambda: 0.95
          learning_rate: 1.0e-3
          use_rms_prop: false
