"""The table of apex methods."""

AFFECTS_RESULTS = False

# Each module has `spot(frames, landmarks, fps) -> int`, a position among the frames.
METHODS = {
    "motion": "mer_prep.apex.motion",
    "strcn": "mer_prep.apex.strcn",
    "dc-rois": "mer_prep.apex.dc_rois",
    "fft3d": "mer_prep.apex.fft3d",
    "middle": "mer_prep.apex.middle",
}
