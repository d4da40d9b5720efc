"""The plan: which jobs there are, and which of their outputs are out of date."""
