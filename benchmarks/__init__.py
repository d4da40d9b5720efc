"""Our errors and times beside their peers', on one core. `make bench` runs them; see docs/measurements.md."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENCV_FOR_THREADS_NUM"] = "1"
