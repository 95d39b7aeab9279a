"""Networks. They know nothing of agents or of training."""
