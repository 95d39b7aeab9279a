"""From environments to batches: the rollout, the replay and the dataset that joins them."""
