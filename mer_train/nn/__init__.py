"""What the networks share: layers, the training loop and the choice of a device."""
