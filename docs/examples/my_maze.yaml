# Goes after a shipped config: fit --config hiro_pointmaze --config my_maze.yaml
model:
  init_args:
    env_kwargs:
      layout: |
        ######
        ###.G#
        #S..##
        ######
