"""Make a GPU compute in full precision and deterministically. Each setting applies only inside a `with` block.

These can also decorate a function, but not a generator, whose body runs after it has returned.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def fixed_convolutions() -> Iterator[None]:
    """cuDNN may otherwise choose an algorithm by timing it, or one whose sums have no fixed order."""
    cudnn = torch.backends.cudnn
    before = cudnn.benchmark, cudnn.deterministic
    cudnn.benchmark, cudnn.deterministic = False, True
    try:
        yield
    finally:
        cudnn.benchmark, cudnn.deterministic = before


@contextmanager
def full_precision() -> Iterator[None]:
    """For features. TF32 keeps 10 bits, so with it a feature would depend on the device that made it."""
    convolutions, products = torch.backends.cudnn.allow_tf32, torch.get_float32_matmul_precision()
    torch.backends.cudnn.allow_tf32 = False
    torch.set_float32_matmul_precision("highest")
    try:
        with fixed_convolutions():
            yield
    finally:
        torch.backends.cudnn.allow_tf32 = convolutions
        torch.set_float32_matmul_precision(products)


@contextmanager
def repeatable_training() -> Iterator[None]:
    """An operation that has no deterministic form still runs, and torch names it in a warning."""
    enabled = torch.are_deterministic_algorithms_enabled()
    warn_only = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=warn_only or not enabled)
    try:
        with fixed_convolutions():
            yield
    finally:
        torch.use_deterministic_algorithms(enabled, warn_only=warn_only)
