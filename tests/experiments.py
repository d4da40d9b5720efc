"""Small bundles for each method, and `mer-train` run in this process."""

import json

import numpy as np
import pyarrow.parquet as pq

from mer_cache import FeatureRows, Row, write_bundle
from mer_train.cli import main

LABELS = [0, 1, 2] * 6
CLIPS_A_SUBJECT = 6

# By method: the kind of feature, and settings with which it learns in a second or two.
QUICK = {
    "default": ("flow", ""),
    "svm": ("flow", ""),
    "bi-woof": ("flow", ""),
    "lbp-top": ("frames", "blocks=2 time_radius=1"),
    "ststnet": ("flow", "epochs=30 rate=0.003"),
    "rcn-a": ("flow", "epochs=15 rate=0.03 size=20 width=8 pool=2 batch=6"),
    "strcn-a": ("frames", "epochs=12 rate=0.03 width=8 layers=1 batch=6"),
    "strcn-g": ("flow", "epochs=12 rate=0.03 width=8 layers=1 batch=6"),
    "supcon": ("flow", "epochs=1 size=32 init=random linear_epochs=2"),
    "graph-tcn": ("graph", "epochs=10 rate=0.003 width=2 node_layers=1 batch=6"),
    "stanet": ("sequence", "epochs=1 size=16 init=random batch=12"),
}


def flows(labels):
    """Noise with a patch that moves in the class's own direction."""
    values = np.random.default_rng(0).normal(0, 0.3, (len(labels), 40, 32, 2)).astype(np.float32)
    for value, label in zip(values, labels, strict=True):
        value[10:25, 8:20] += [np.cos(2 * label), np.sin(2 * label)]
    return values


def feature(kind, labels):
    """Values of the kind that a method takes, from which the label can be told."""
    random, flow = np.random.default_rng(1), flows(labels)
    if kind == "graph":
        return random.normal(0, 0.3, (len(labels), 28, 49)) + np.cos(np.outer(labels, np.arange(49)))[:, None]
    if kind == "frames":
        tints = np.array([[-15, 0, 0], [0, 0, 0], [0, 15, 0]])[labels, None, None, None]
        return (
            random.integers(120, 130, (len(labels), 6, 12, 12, 3)) + tints * np.arange(6)[:, None, None, None]
        ).astype(np.uint8)
    return flow if kind == "flow" else np.stack([flow / 2, flow], axis=1)


def clip_rows(labels, dataset="d"):
    return [
        {"dataset": dataset, "subject": i // CLIPS_A_SUBJECT, "clip": f"c{i:03}", "label": label}
        for i, label in enumerate(labels)
    ]


def bundle(path, labels, values, views=None, recipe=None, dataset="d"):
    """The feature is `x`. `views` has more values by the name of their view."""
    clips = clip_rows(labels, dataset)
    rows = []
    for view, arrays in {"main": values, **(views or {})}.items():
        for clip, array in zip(clips, arrays, strict=True):
            extras = {"difference": array.std(axis=(0, 3))} if array.ndim == 4 else {}
            rows.append(Row("{dataset}/{subject}/{clip}".format(**clip), array, view, extras))
    return write_bundle(path, clips, {"x": FeatureRows(rows, recipe=recipe)})


def train(*words):
    main([str(word) for word in words])


def options(method, settings="", feature="x"):
    given = f"{QUICK.get(method, ('', ''))[1]} {settings}".split()
    return ["--method", method, "--feature", feature, "--device", "cpu", *(f"--set={pair}" for pair in given)]


def loso(path, method, *more, settings="", out="out", feature="x"):
    out = path.parent / out
    train("loso", path, *options(method, settings, feature), "--out", out, "--workers", "1", *more)
    return json.loads((out / "metrics.json").read_text()), pq.read_table(out / "predictions.parquet")
