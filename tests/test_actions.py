"""Action units and regional motion, on flows that owe nothing to the simulation that the model was trained on."""

import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from helpers import REPO, computed, run
from sklearn.metrics import f1_score

import mer_prep
from benchmarks.actions import real_clips
from mer_cache._shared.action_units import UNITS
from mer_prep.action_training import flows, muscles, train
from mer_prep.datasets.synthetic.actions import expression_field
from mer_prep.datasets.synthetic.film import Film
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.datasets.synthetic.script import script
from mer_prep.face.actions import SHIPPED_WEIGHTS, inputs, reading
from mer_prep.face.actions.names import UNIT_TABLE
from mer_prep.face.actions.network import load_layers, logits
from mer_prep.face.actions.regions import region_motions
from mer_prep.face.template import TEMPLATE
from mer_prep.stages.actions import Actions

LANDMARKS = TEMPLATE * 0.34 * 256 + [127.5, 0.23 * 255]
SMILE = expression_field((256, 256), LANDMARKS, [12], 1.5, np.random.default_rng(0))


def present(flow, landmarks=None):
    return {unit for unit, probability in mer_prep.action_units(flow, landmarks).items() if probability >= 0.5}


def filmed(aus, peak, blink=0.0, degrees=0.4):
    """Through our alignment and flow."""
    take = replace(script(1, 1, 3, 0)[0], aus=aus, peak=peak, onset=0, apex=1, offset=2)
    film = Film(*subject_face(1, 0), take, degrees=degrees)
    film.blink = np.array([0, blink, 0])
    faces = mer_prep.align([film.frame(0), film.frame(1)], film.landmarks)
    return mer_prep.estimate_flow(faces[0], faces[1]), faces


@pytest.mark.parametrize("aus", [(1, 2), (4,), (12,)])
def test_a_filmed_action_is_read(aus):
    assert present(filmed(aus, 2)[0]) == set(aus)


@pytest.mark.parametrize("idle", [{}, {"blink": 0.4}, {"blink": 1}, {"degrees": 1.5}], ids=str)
def test_an_idle_face_has_no_unit_and_no_moving_skin(idle):
    flow, faces = filmed((4,), 0, **idle)
    assert present(flow) == set()
    moved = [motion.region for motion in region_motions(flow, faces.landmarks)]
    assert all("eyelid" in region for region in moved) and bool(moved) == ("blink" in idle)


def test_noise_and_rigid_motion_have_no_unit():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-1:1:256j, -1:1:256j]
    # A constant flow is answered without the network, so the shift has a little noise.
    idle = [np.zeros((64, 64, 2)), np.full((64, 64, 3), 7), rng.normal([1, 0.5], 0.01, (256, 256, 2))]
    idle += [0.5 * np.dstack([-y, x]), 0.5 * np.dstack([x, y]), rng.normal(0, 0.5, (256, 256, 2))]
    for blur in (2, 4, 8, 16):
        noise = cv2.GaussianBlur(rng.normal(size=(256, 256, 2)), (0, 0), blur)
        idle.append(0.1 * noise / noise.std())
    assert [present(flow) for flow in idle] == [set()] * len(idle)


def test_size_framing_and_mirroring_do_not_matter():
    expected = mer_prep.action_units(SMILE)
    assert max(expected, key=expected.get) == 12
    turned = np.rot90(SMILE)[..., ::-1] * [1, -1], LANDMARKS[:, ::-1] * [1, -1] + [0, 255]
    padded = np.pad(SMILE, [(90, 0), (200, 10), (0, 0)]), LANDMARKS + np.array([200, 90])
    resized = [(cv2.resize(SMILE, (size, size)) * size / 256,) for size in (96, 600)]
    for arguments in (turned, padded, *resized, (SMILE[:, ::-1] * [-1, 1],)):
        assert mer_prep.action_units(*arguments) == pytest.approx(expected, abs=0.05)


def test_stretching_the_channels_of_an_image_does_not_matter():
    image = inputs.flow_image(SMILE[20:215, 45:211])
    assert 12 in present(image)
    assert mer_prep.action_units(image * [90, 3, 500] + 7) == pytest.approx(mer_prep.action_units(image), abs=1e-3)


@pytest.mark.parametrize(
    ("flow", "landmarks", "message"),
    [
        (SMILE.transpose(2, 0, 1), None, "H×W×2"),
        (SMILE[None], None, "one flow"),
        (SMILE[:8], None, "at least 16"),
        ("flow.npy", None, "H×W×2"),
        (np.ones((28, 28, 2), np.uint8), None, "third channel"),
        (SMILE * np.nan, None, "NaN"),
        (SMILE + np.inf, None, "infinite"),
        (SMILE, LANDMARKS[:5], "68×2"),
        (SMILE, LANDMARKS + 300, "inside the flow"),
        (SMILE, LANDMARKS * np.nan, "inside the flow"),
        (np.ones((28, 28, 3)), LANDMARKS, "Leave them out"),
    ],
)
def test_bad_input_is_refused(flow, landmarks, message):
    with pytest.raises(mer_prep.InputError, match=message):
        mer_prep.action_units(flow, landmarks)


def test_regions_are_worded_in_source_pixels():
    flow = np.full((256, 256, 2), 0.01, np.float32)
    flow[:45, :127], flow[140:175, 150:185] = (0.1, -0.7), (0.3, -0.4)
    flow[185:] = 0  # masked, but for a few pixels of the chin
    flow[196:198, 126:129] = 5
    assert [motion.words for motion in region_motions(flow, LANDMARKS, 2)] == [
        "the brow on the left of the picture rose by 1.4 px",
        "the mouth corner on the right of the picture rose and moved to the right by 1.0 px",
    ]


def test_the_stage_follows_the_crops_framing(tmp_path):
    parent = {"data": np.pad(SMILE, [(150, 0), (0, 0), (0, 0)]), "landmarks": LANDMARKS + np.array([0, 150])}
    record = computed("actions", parent, weights=[SHIPPED_WEIGHTS])
    assert record["data"] == pytest.approx(list(mer_prep.action_units(SMILE).values()), abs=1e-3)
    assert Actions().preview(record)["caption"].startswith("AU12")
    (tmp_path / "text.npz").write_text("no model")
    np.savez(tmp_path / "other.npz", weight0=np.zeros(3))
    for path in tmp_path.iterdir():
        with pytest.raises(mer_prep.InputError, match="not a model of action units"):
            computed("actions", parent, weights=[path])


def test_it_is_small_and_needs_no_heavy_library():
    assert SHIPPED_WEIGHTS.stat().st_size < 2e6
    code = "import sys, numpy, mer_prep; mer_prep.action_units(numpy.eye(64)[..., None] * [1, 1]); print(*sys.modules)"
    assert not {"torch", "scipy", "numba", "pydantic"} & set(run([sys.executable, "-c", code], REPO).split())


def test_numpy_runs_the_network_as_torch_does():
    torch.manual_seed(0)
    model, shown = train.network(), torch.randn(4, inputs.CHANNELS, inputs.SIZE, inputs.SIZE)
    for _ in range(20):
        model(2 * shown + 1)  # so that the normalisations have something to fold
    expected = model.eval()(shown).detach().numpy()
    found = logits(train.exported(model), shown.permute(0, 2, 3, 1).numpy())
    np.testing.assert_allclose(found, expected, atol=0.05 * expected.std(axis=0).min())


def test_the_training_command_writes_a_model(shared, tmp_path, monkeypatch):
    monkeypatch.setattr(muscles, "VARIANTS", 2)
    monkeypatch.setattr(flows, "NOISES", 2)
    monkeypatch.setattr(train, "BATCH", 8)
    arguments = [str(shared / "head/ict_head.npz"), str(tmp_path / "own.npz"), "--steps=3"]
    train.main(arguments)
    assert 0 < reading.probabilities(SMILE, None, load_layers(tmp_path / "own.npz")).min() < 1
    with pytest.raises(SystemExit):
        train.main(arguments)


def test_the_table_has_the_f1_on_real_clips(shared):
    images, coded, _ = real_clips(shared)
    scores = f1_score(coded, [[unit in found for unit in UNITS] for found in map(present, images)], average=None)
    assert {unit: row.f1 for unit, row in UNIT_TABLE.items()} == pytest.approx(
        dict(zip(UNITS, scores, strict=True)), abs=0.02
    )
    page = (REPO / "docs/action-units.md").read_text()
    assert all(f"| {unit} | {row.name} | {row.f1:.2f} |" in page for unit, row in UNIT_TABLE.items())
