"""Networks, losses, replay and the training loop."""
