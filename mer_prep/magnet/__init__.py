"""The training of the MagNet weights that we ship: `python -m mer_prep.magnet.train`."""
