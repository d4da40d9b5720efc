"""Follow a solid head through a clip, to a small fraction of a pixel, without following its expression."""
