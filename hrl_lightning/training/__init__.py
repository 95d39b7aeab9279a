"""What surrounds a run: its folder, checkpoints, signals, logs and progress."""
