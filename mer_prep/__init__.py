"""From raw videos and sheets to cached features."""
