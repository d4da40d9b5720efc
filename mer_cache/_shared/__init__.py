"""What both `mer_prep` and `mer_train` need. It is private, and its modules import little."""
