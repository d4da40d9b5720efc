"""From the path of the skin to events and blinks."""
