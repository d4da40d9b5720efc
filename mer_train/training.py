"""The training loop. It is never given a held-out clip, and it keeps the last epoch."""

import numpy as np
import torch
from torch import nn

from mer_train.catalog import Settings
from mer_train.errors import ExperimentError
from mer_train.inputs import standardizer
from mer_train.methods import Predictor


def train_network(
    model: nn.Module, images: np.ndarray, labels: np.ndarray, settings: Settings, device: str
) -> Predictor:
    """Adam and cross-entropy on N×H×W×C images, with the settings `epochs`, `rate` and `batch`."""
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    if device != "cpu" and not torch.cuda.is_available():
        raise ExperimentError(f"the device is {device}, but torch finds no GPU. Use auto or cpu.")
    # Folds run side by side, and sums that are split over threads would depend on how many there are.
    torch.set_num_threads(1)
    standardize = standardizer(images)

    def tensor(batch: np.ndarray) -> torch.Tensor:
        # Channels stay last in memory, where pooling on a CPU is several times faster.
        return torch.from_numpy(np.ascontiguousarray(standardize(batch))).to(device).permute(0, 3, 1, 2)

    inputs, targets = tensor(images), torch.from_numpy(labels).to(device)
    model.to(device).train()
    optimizer = torch.optim.Adam(model.parameters(), settings["rate"], fused=True)
    for _ in range(settings["epochs"]):
        for batch in torch.randperm(len(inputs)).split(settings["batch"]):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(inputs[batch]), targets[batch]).backward()
            optimizer.step()
    model.eval()

    @torch.no_grad()
    def predict(unseen: np.ndarray) -> np.ndarray:
        return torch.cat([model(part).softmax(dim=1) for part in tensor(unseen).split(settings["batch"])]).cpu().numpy()

    return predict
