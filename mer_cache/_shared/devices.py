"""Choose where a network runs, and with what precision."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from mer_cache._shared.errors import InputError


def torch_device(wanted: str) -> str:
    """`auto` is the GPU when there is one."""
    if wanted != "auto" and not wanted.startswith("cuda"):
        return wanted
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if wanted == "auto":
        return "cuda" if count else "cpu"
    if int(wanted.partition(":")[2] or 0) >= count:
        raise InputError(
            f"the device is {wanted}, but torch finds {count or 'no'} GPU{'s' * (count > 1)}. "
            "Set device to auto or cpu."
        )
    return wanted


@contextmanager
def full_precision() -> Iterator[None]:
    """Turn TF32 off for a block. It keeps 10 bits, so a feature would depend on the device that made it.

    `@full_precision()` does so for a function, but not for a generator, whose body runs after it has returned.
    """
    convolutions, products = torch.backends.cudnn.allow_tf32, torch.get_float32_matmul_precision()
    torch.backends.cudnn.allow_tf32 = False
    torch.set_float32_matmul_precision("highest")
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = convolutions
        torch.set_float32_matmul_precision(products)
