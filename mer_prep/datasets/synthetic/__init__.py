"""A synthetic dataset with known motion. Scores on it show that the pipeline works, and nothing more."""

# A file of this name in a dataset's root marks its clips, so that their scores carry that caveat.
MARKER = "SYNTHETIC.txt"
