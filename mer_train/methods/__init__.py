"""One file for each method. `mer_train.catalog` lists them and says what a file provides."""

from collections.abc import Callable

import numpy as np

# From N inputs to N×classes probabilities.
Predictor = Callable[[np.ndarray], np.ndarray]
