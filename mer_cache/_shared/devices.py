"""Choose where a network runs. A GPU that torch cannot use is an error, since the CPU may take days longer."""

import re
import warnings

import torch

from mer_cache._shared.errors import InputError
from mer_cache._shared.nvidia import Card, driver_awaits_restart, gpus_withheld, offered_cards
from mer_cache._shared.torch_builds import LEAST_DRIVERS, build_remedy, driver_suffices

AFFECTS_RESULTS = False

ON_THE_CPU = "To run on the CPU instead, set `device: cpu` in the config, or give `--device cpu` to mer-train."


def torch_device(wanted: str) -> str:
    """`auto` is the GPU when there is one."""
    if wanted != "auto" and not wanted.startswith("cuda"):
        return wanted
    index = int(wanted.partition(":")[2] or 0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch only warns about faults that become errors below
        count = torch.cuda.device_count() if torch.cuda.is_available() else 0
        fault = None if count else _why_none_is_found()
        if index < count:
            fault = _missing_code(index, count)
    if fault and not (wanted == "auto" and gpus_withheld()):
        raise InputError(f"{fault} {ON_THE_CPU}")
    if wanted == "auto":
        return "cuda" if count and not fault else "cpu"
    if index >= count:
        raise InputError(
            f"the device is {wanted}, but torch finds {count or 'no'} GPU{'s' * (count > 1)}. "
            "Set device to auto or cpu."
        )
    return wanted


def _why_none_is_found() -> str | None:
    """None if there is no GPU to find."""
    if not (cards := offered_cards()):
        if gpus_withheld() or not driver_awaits_restart():
            return None
        return "torch cannot use the GPU, because nvidia-smi reports a driver version mismatch. Restart the machine."
    card = cards[0]
    start = f"torch {torch.__version__} cannot use this machine's {card.name}"
    if not torch.version.cuda:
        return f"{start}, because it was built without CUDA. {build_remedy(card)}"
    if not driver_suffices(card.driver, cuda := int(torch.version.cuda.partition(".")[0])):
        cause = f"its CUDA {torch.version.cuda} needs driver {LEAST_DRIVERS[cuda]} or later, and this is {card.driver}"
        return f"{start}, because {cause}. {build_remedy(card)}"
    try:
        torch.cuda.init()
    except (RuntimeError, AssertionError) as error:
        start += f" ({' '.join(str(error).split())[:200]})"
    return f"{start}, although nvidia-smi lists it. Check the driver, and that this process may open /dev/nvidia*."


def _missing_code(index: int, count: int) -> str | None:
    """torch counts a GPU that it has no code for as available, and fails at the first operation."""
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not torch.version.cuda or not built:  # ROCm has other names for its architectures
        return None
    major, minor = capability = torch.cuda.get_device_capability(index)
    # Machine code runs on later GPUs of its own major version, and PTX, which is called `compute`, on all later ones.
    if any(
        (int(high), int(low)) <= capability and (kind == "compute" or int(high) == major) for kind, high, low in built
    ):
        return None
    driver = next((card.driver for card in offered_cards()), "")
    card = Card("", torch.cuda.get_device_name(index), driver, capability)
    return (
        f"torch {torch.__version__} cannot use this machine's {card.name}, because it has no code for compute "
        f"capability {major}.{minor}. {build_remedy(card)}"
        + " The device cuda:N chooses another of its GPUs."
        * (count > 1)
    )
