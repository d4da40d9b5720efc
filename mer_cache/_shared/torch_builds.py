"""torch's published builds: which one suits a GPU and its driver, and how to install it."""

from typing import NamedTuple

from mer_cache._shared.nvidia import Card

AFFECTS_RESULTS = False

INDEX = "https://download.pytorch.org/whl"
RELEASE = ("torch==2.14.1", "torchvision==0.29.1")  # as in envs/torch.yaml
LEAST_DRIVERS = {11: 450, 12: 525, 13: 580}  # by CUDA's major version


class Build(NamedTuple):
    """`oldest` and `newest` are the compute capabilities that it has code for."""

    cuda: int
    oldest: tuple[int, int]
    newest: tuple[int, int]


BUILDS = {"cu130": Build(13, (7, 5), (12, 9)), "cu126": Build(12, (5, 0), (9, 9))}


def driver_suffices(driver: str, cuda: int) -> bool:
    """An unknown version of the driver or of CUDA counts as sufficient."""
    major = driver.partition(".")[0]
    return not major.isdecimal() or int(major) >= LEAST_DRIVERS.get(cuda, 0)


def build_remedy(card: Card) -> str:
    """A sentence that says how to get a torch that can use the card."""
    if card.capability is None:
        fitting = dict(BUILDS)
    else:
        fitting = {name: build for name, build in BUILDS.items() if build.oldest <= card.capability <= build.newest}
    if not fitting:
        return "No build that mer-pipeline knows of supports it: see https://pytorch.org/get-started/locally."
    ready = [name for name, build in fitting.items() if driver_suffices(card.driver, build.cuda)]
    name = ready[0] if ready else list(fitting)[-1]
    first = "" if ready else f"update the driver to {LEAST_DRIVERS[fitting[name].cuda]} or later, and "
    return (
        f"To use it, {first}run `pip install {' '.join(f'{pin}+{name}' for pin in RELEASE)} "
        f"--index-url {INDEX}/{name}`, or with --use-conda set `torch_build: {name}` in the config."
    )
