"""Find when a face moves in a long recording, and score what was found."""
