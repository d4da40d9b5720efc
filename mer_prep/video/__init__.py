"""Decoding frames, and changing their timing."""
