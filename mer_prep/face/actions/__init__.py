"""What moved in a face: its FACS action units, and each region's motion in words."""

from pathlib import Path

# Ours, made by `python -m mer_prep.action_training.train`.
SHIPPED_WEIGHTS = Path(__file__).with_name("actions-simulated.npz")
PRESENT = 0.5  # the probability from which a unit counts as present
