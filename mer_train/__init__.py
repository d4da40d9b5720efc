"""From a bundle to leave-one-subject-out scores."""
