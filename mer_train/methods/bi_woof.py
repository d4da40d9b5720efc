"""Bi-WOOF (Liong et al. 2018): blocks' histograms of flow direction, weighted by magnitude and by strain."""

import numpy as np

from mer_train.data.transforms import block_numbers, centred, check_flow, is_flow, with_strain
from mer_train.methods.settings import Count, MethodSettings, Positive
from mer_train.methods.svms import fit_linear, predict_linear

fit, predict = fit_linear, predict_linear


class Settings(MethodSettings):
    blocks: Count = 5
    bins: Count = 8
    c: Positive = 10.0


def prepare(feature: np.ndarray, blocks: int, bins: int) -> np.ndarray:
    check_flow(feature)
    image = with_strain(feature) if is_flow(feature) else np.dstack([centred(feature[..., :2]), feature[..., 2]])
    u, v, strain = image.reshape(-1, 3).T
    count, numbers = blocks**2, block_numbers(image.shape[0], image.shape[1], blocks).ravel()
    directions = np.floor((np.arctan2(v, u) / (2 * np.pi) + 0.5) * bins).astype(int) % bins
    votes = np.bincount(numbers * bins + directions, np.hypot(u, v), count * bins).reshape(count, bins)
    weighted = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-12) * np.bincount(numbers, strain)[:, None]
    return (weighted / max(float(np.linalg.norm(weighted)), 1e-12)).ravel().astype(np.float32)
