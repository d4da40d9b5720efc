#!/usr/bin/env bash
# ptlflow and face-alignment ask for the OpenCV build that needs libGL, which servers often lack.
set -euo pipefail
python -m pip uninstall --yes opencv-python
python -m pip install --no-deps opencv-python-headless==4.13.0.92
