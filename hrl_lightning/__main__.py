from hrl_lightning.cli import main

main()
