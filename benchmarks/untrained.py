"""Networks with random weights, which take the time and the code paths of trained ones."""

from pathlib import Path

import ptlflow
import torch
from face_alignment.detection.sfd.net_s3fd import s3fd
from face_alignment.models import FAN

from mer_prep.face.detectors.registry import METHODS
from mer_prep.flow.registry import network_weights


def untrained(method: str, folder: Path) -> Path:
    """Random weights, saved as the published ones are."""
    torch.manual_seed(0)
    path = network_weights(method, None, folder).path
    torch.save({"state_dict": ptlflow.get_model(method).state_dict()}, path)
    return path


def untrained_fan(folder: Path) -> list[Path]:
    """An untrained FAN, and a detector that is set to see one face, in the middle of the image."""
    torch.manual_seed(0)
    detector = s3fd()
    for name, layer in detector.named_children():
        if name.endswith(("_conf", "_loc")):
            torch.nn.init.zeros_(layer.weight)
            torch.nn.init.zeros_(layer.bias)
        if name.endswith("_conf"):
            layer.bias.data[-1] = -20
    detector.conv7_2_mbox_conf.bias.data[-1] = 5
    # Its few coarsest boxes grow until they overlap enough to count as one.
    detector.conv7_2_mbox_loc.bias.data[2:] = 10
    paths = [weights.path for weights in METHODS["fan"].weights(folder)]
    for path, network in zip(paths, (detector, FAN(4)), strict=True):
        torch.save(network.state_dict(), path)
    return paths
