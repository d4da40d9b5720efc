"""Where published weights come from. It imports no torch, so that a run can be planned without it."""

import os
from pathlib import Path

from mer_cache._shared.weights import Weights

AFFECTS_RESULTS = False  # weights count by their contents

RESNET18_COMMIT = "491b427b45c94c7fb0e78b5474cc919aff584bbf"


def resnet18_weights(folder: Path) -> Weights:
    """ImageNet's, from Hugging Face or from the mirror that its usual variable names."""
    hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
    return Weights(
        folder / "resnet18.a1_in1k.safetensors",
        f"{hub}/timm/resnet18.a1_in1k/resolve/{RESNET18_COMMIT}/model.safetensors",
        "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    )
