"""Choose where a network runs."""

import torch

from mer_cache._shared.errors import InputError


def torch_device(wanted: str) -> str:
    """`auto` is the GPU when there is one."""
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    if wanted.startswith("cuda"):
        if not torch.cuda.is_available():
            raise InputError(f"the device is {wanted}, but torch finds no GPU. Set device to auto or cpu.")
        # TF32 keeps 10 bits, so a cache would depend on the device that made it.
        torch.backends.cudnn.allow_tf32 = False
    return wanted
