"""Bi-WOOF (Liong et al. 2018): blocks' histograms of flow direction, weighted by magnitude and by strain."""

import numpy as np

from mer_train.data.transforms import block_numbers, centred, check_flow, is_flow, with_strain
from mer_train.methods.registry import Settings
from mer_train.methods.svms import fit_linear, predict_linear

fit, predict = fit_linear, predict_linear


def prepare(feature: np.ndarray, settings: Settings) -> np.ndarray:
    check_flow(feature)
    image = with_strain(feature) if is_flow(feature) else np.dstack([centred(feature[..., :2]), feature[..., 2]])
    u, v, strain = image.reshape(-1, 3).T
    bins, count = settings["bins"], settings["blocks"] ** 2
    blocks = block_numbers(image.shape[0], image.shape[1], settings["blocks"]).ravel()
    directions = np.floor((np.arctan2(v, u) / (2 * np.pi) + 0.5) * bins).astype(int) % bins
    votes = np.bincount(blocks * bins + directions, np.hypot(u, v), count * bins).reshape(count, bins)
    weighted = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-12) * np.bincount(blocks, strain)[:, None]
    return (weighted / max(float(np.linalg.norm(weighted)), 1e-12)).ravel().astype(np.float32)
