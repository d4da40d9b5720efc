"""Folds, scores, and tables of scores."""
