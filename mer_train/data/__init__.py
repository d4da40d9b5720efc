"""From a bundle to the samples that a method learns from."""
