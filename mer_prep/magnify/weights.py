"""Where MagNet's weights are."""

from pathlib import Path

from mer_cache._shared.weights import Weights

AFFECTS_RESULTS = False  # weights are identified by their contents

# Ours, made by `python -m mer_prep.magnet.train`.
SHIPPED_WEIGHTS = Path(__file__).with_name("magnet-procedural.safetensors")
RELEASE = "https://github.com/ZhengPeng7/motion_magnification_learning-based/releases/download/v1.0"


def published_weights(folder: Path) -> Weights:
    name, pin = "magnet_epoch12_loss7.28e-02.pth", "26c0e3ba528152d9219698ca4dac8a1924e3c4528f81277c3296fb7c034d4fae"
    return Weights(folder / name, f"{RELEASE}/{name}", pin)
