"""The ptlflow models whose coarsest level has too few pixels to search in a small image."""

from mer_prep.flow.networks import load as load

MIN_SIDE = 256
