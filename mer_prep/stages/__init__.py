"""Stages: each turns a clip's record of one feature into its record of the next."""
