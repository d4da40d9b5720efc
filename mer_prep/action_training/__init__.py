"""The training of the model of action units that we ship: `python -m mer_prep.action_training.train`."""
