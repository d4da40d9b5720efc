"""Eulerian and learned magnification, and the graph that is cut from the latter."""

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import computed, length, sample_at
from scipy import ndimage, signal

from mer_cache._shared.errors import InputError
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.face.graph import EDGES, NODES
from mer_prep.flow import estimate_flow
from mer_prep.geometry.affine import pixel_grid
from mer_prep.magnet import train
from mer_prep.magnify.evm import level_gains
from mer_prep.magnify.magnifier import Magnifier
from mer_prep.magnify.weights import SHIPPED_WEIGHTS

BAND = {"r1": 0.4, "r2": 0.05, "cutoff": 16.0, "chroma": 0.1}
FACE, LANDMARKS = subject_face(2, seed=4)
SMALL = FACE[90:251, 80:242]


def shifted(image, dx):
    return np.rint(ndimage.shift(image.astype(float), (0, dx, 0), mode="nearest")).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(("period", "factor"), [(4, 8), (12, 8), (12, 3), (60, 5)])
def test_evms_gain_is_its_filters_response(period, factor):
    x, turn = np.arange(192) * 2 * np.pi / 24, 2 * np.pi * np.arange(180) / period
    rows = np.rint(128 + 70 * np.sin(x + 0.03 * np.sin(turn)[:, None])).astype(np.uint8)
    faces = np.ascontiguousarray(np.broadcast_to(rows[:, None, :, None], (180, 192, 192, 3)))
    magnified = computed("evm", {"data": faces}, factor=factor, training_factors=[], **BAND | {"cutoff": 1})["data"]

    def swing(clip):
        return (clip[-60:, 96, 48:144, 1] @ np.cos(x[48:144])) @ np.exp(-1j * turn[-60:])

    fast, slow = (signal.freqz([r], [1, r - 1], [2 * np.pi / period])[1][0] for r in (0.4, 0.05))
    # The finest level holds 7% of this wave, and is never magnified.
    expected = 1 + factor * np.cos(np.pi / 24) ** 8 * (fast - slow)
    assert abs(swing(magnified) / swing(faces) - expected) < 0.04 * abs(expected)
    np.testing.assert_array_equal(magnified[0], faces[0])


def test_evms_gain_falls_for_short_waves():
    assert level_gains((256, 256), 8, 32) == pytest.approx([0, 0.12, 2.24, 6.49, 8, 8, 0], abs=0.01)


def test_evms_training_factors_equal_runs_of_their_own():
    faces = np.array([shifted(SMALL, dx) for dx in (0, 0.2, 0.5, 0.1)])
    record = computed("evm", {"data": faces}, factor=8, training_factors=[5, 14], **BAND)
    views = record["views"]
    alone = computed("evm", {"data": faces}, factor=14, training_factors=[], **BAND)
    assert list(views) == ["factor=5", "factor=14"]
    np.testing.assert_array_equal(views["factor=14"]["data"], alone["data"])


def gains(weights):
    frames = Magnifier(weights, "cpu").frames(SMALL, shifted(SMALL, 0.5), [0, 2, 4])
    return np.array([np.median(estimate_flow(SMALL, frame)[..., 0]) / 0.5 for frame in frames])


def test_the_shipped_magnet_multiplies_motion_by_one_plus_its_factor():
    np.testing.assert_allclose(gains(SHIPPED_WEIGHTS), [1, 3, 5], rtol=0.2)
    assert SHIPPED_WEIGHTS.stat().st_size < 4e6


def test_the_published_magnet_loads_in_its_own_format_and_magnifies(shared, tmp_path):
    path = tmp_path / "magnet.pth"
    state = safetensors.torch.load_file(shared / "weights/magnet.safetensors")
    torch.save(state, path, _use_new_zipfile_serialization=False)
    assert (np.diff(gains(path)) > 0.25).all()


def test_other_weights_are_refused(tmp_path):
    torch.save({"weight": torch.zeros(1)}, tmp_path / "other.pth")
    with pytest.raises(InputError, match="holds no weights for MagNet"):
        Magnifier(tmp_path / "other.pth")


def test_the_training_command_learns_and_saves_a_model_that_loads(tmp_path, capsys):
    train.main([str(tmp_path / "own.safetensors"), "--steps=40", "--batch=2", "--size=24", "--device=cpu"])
    losses = [float(line.split()[-1]) for line in capsys.readouterr().err.splitlines()]
    assert np.mean(losses[-5:]) < 0.6 * np.mean(losses[:2])
    [frame] = Magnifier(tmp_path / "own.safetensors", "cpu").frames(SMALL, SMALL, [2])
    assert frame.shape == SMALL.shape


def test_graph_nodes_sit_on_the_apexs_landmarks():
    pair = {"onset_face": FACE, "apex_face": shifted(FACE, 3), "landmarks": LANDMARKS}
    shape = computed("shape", pair, weights=[SHIPPED_WEIGHTS], factor=3, training_factors=[])
    assert shape["data"].shape == (180, 160)
    graph = computed("graph", shape)
    assert length(2 * graph["positions"] - LANDMARKS[NODES] - [3, 0]).max() < 0.1
    np.testing.assert_allclose(graph["data"][:, 24], sample_at(shape["data"], graph["positions"]), atol=2e-3)
    assert (graph["node_names"][0], graph["node_names"][-1]) == ("left brow 17", "inner lip 67")
    assert length(np.diff(graph["positions"][EDGES], axis=1)).max() < 25

    # In an image of its own coordinates, a patch spells out where it was cut.
    for axis in (0, 1):
        patches = computed("graph", dict(shape) | {"data": pixel_grid((180, 160))[..., axis].copy()})["data"].reshape(
            28, 7, 7
        )
        expected = graph["positions"][:, axis, None, None] + pixel_grid((7, 7))[..., axis] - 3
        np.testing.assert_allclose(patches, expected, atol=0.02)
