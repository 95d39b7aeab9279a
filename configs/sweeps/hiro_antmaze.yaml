# wandb sweep configs/sweeps/hiro_antmaze.yaml
program: hrl_lightning
project: hrl_lightning
command: ["${env}", "${interpreter}", -m, "${program}", fit, --config, hiro_antmaze, "${args}"]
method: bayes
run_cap: 40
metric: {name: eval/success, goal: maximize}
parameters:
  model.window: {values: [10, 20, 25]}
  model.goals.rare: {min: 0.25, max: 0.9}
  model.low.actor_lr: {distribution: log_uniform_values, min: 1.0e-4, max: 3.0e-3}
  model.high.actor_lr: {distribution: log_uniform_values, min: 1.0e-4, max: 3.0e-3}
