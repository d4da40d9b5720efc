"""The files that training reads back: results, saved models and finished folds."""
