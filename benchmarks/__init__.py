"""Our errors and times beside those of other methods, on one core. See docs/measurements.md."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
