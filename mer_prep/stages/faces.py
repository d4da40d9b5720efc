"""What all sequences of faces have in common."""

from mer_prep.stages.base import GRID, Stage


class Faces(Stage):
    axes = ("time", "y", "x", "rgb")
    units = "grey levels, 0 to 255"
    extras = GRID
    step_extras = ("frame", "head_motion", "head_pose")
