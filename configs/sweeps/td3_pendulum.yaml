# wandb sweep configs/sweeps/td3_pendulum.yaml
program: hrl_lightning
project: hrl_lightning
command: ["${env}", "${interpreter}", -m, "${program}", fit, --config, td3_pendulum, "${args}"]
method: random
run_cap: 30
metric: {name: eval/return, goal: maximize}
parameters:
  seed_everything: {values: [0, 1, 2]}
  model.n_step: {values: [1, 3, 5]}
  model.controller.actor_lr: {distribution: log_uniform_values, min: 1.0e-5, max: 1.0e-2}
  model.controller.hidden: {values: [[64, 64], [128, 128]]}
  model.controller.huber: {values: [false, true]}
