"""Training views, sequences, volumes, strain and regions, on clips whose every frame has a known shift."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import computed, length, sample_at
from scipy import ndimage

from mer_cache import FeatureRows, Row, write_bundle
from mer_cache._shared.errors import InputError
from mer_prep.cli.regions import write_ranking
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.flow import estimate_flow
from mer_prep.geometry.affine import pixel_grid, transform
from mer_prep.video.timeline import retime, subset

FACE, LANDMARKS = subject_face(1, seed=4)
SHIFTS = [0, 0.3, 0.6, 0.9, 1.2, 0.9, 0.6, 0.4]
CLIP = {
    "data": np.rint([ndimage.shift(FACE / 1, (0, dx, 0), mode="nearest") for dx in SHIFTS]).clip(0, 255).astype("u1"),
    "frame": np.arange(20, 28),
    "landmarks": LANDMARKS,
}
PLAIN = {"method": "annotated", "dual_terminal": False, "training_subsets": [], "training_crops": None}


def shift_of(pair):
    return np.median(estimate_flow(pair["onset_face"], pair["apex_face"])[..., 0])


def test_the_dual_terminal_view_goes_from_the_offset_to_the_apex():
    record = computed("apex", CLIP, given={"apex": 24}, **PLAIN | {"dual_terminal": True})
    view = record["views"]["terminal=offset"]
    assert [shift_of(record), shift_of(view)] == pytest.approx([1.2, 0.8], abs=0.03)
    assert length(view["landmarks"] - LANDMARKS - [0.4, 0]).max() < 0.1
    assert not computed("apex", CLIP, given={"apex": 27}, **PLAIN | {"dual_terminal": True})["views"]


def test_the_face_and_the_points_are_those_of_the_frame_that_is_asked_for():
    pair = computed("apex", CLIP, given={"apex": 24})
    for frame, position in (("onset", 0), ("apex", 4)):
        np.testing.assert_array_equal(computed("face", pair, frame=frame)["data"], CLIP["data"][position])
        assert length(computed("points", pair, frame=frame)["data"] - LANDMARKS - [SHIFTS[position], 0]).max() < 0.15
    small = computed("face", pair, frame="onset", size=[160, 128])
    assert (small["data"].shape, small["data"].dtype) == ((160, 128, 3), np.uint8)
    np.testing.assert_allclose(transform(small["to_source"], small["landmarks"]), LANDMARKS, atol=1e-3)
    assert np.abs(sample_at(small["data"], small["landmarks"]) - sample_at(FACE, LANDMARKS)).mean() < 8


def test_corner_crops_carry_their_landmarks_and_their_map():
    views = computed("apex", CLIP, given={"apex": 24}, **PLAIN | {"training_crops": 0.9})["views"]
    assert len(views) == 5
    for view in views.values():
        np.testing.assert_allclose(transform(view["to_source"], view["landmarks"]), LANDMARKS, atol=1e-3)
        assert np.abs(sample_at(view["onset_face"], view["landmarks"]) - sample_at(FACE, LANDMARKS)).mean() < 1.5
        assert shift_of(view) == pytest.approx(1.2 / 0.9, abs=0.03)


@pytest.mark.parametrize(("frames", "share", "count"), [(70, 0.6, 42), (10, 0.9, 9), (2, 0.1, 2), (5, 1, 5)])
def test_a_subset_keeps_the_onset_and_the_order(frames, share, count):
    kept = subset(frames, share, "clip")
    assert (kept[0], len(kept), kept) == (0, count, sorted(set(kept)))
    assert kept == subset(frames, share, "clip")


def test_retiming_is_linear():
    frames = np.array([0, 90, 30], np.float32).reshape(3, 1, 1)
    np.testing.assert_allclose(np.ravel(list(retime(frames, 7))), [0, 30, 60, 90, 70, 50, 30], atol=1e-4)


@pytest.mark.parametrize("reference", ["previous", "onset"])
def test_a_sequence_is_in_pixels_of_its_own_grid(reference):
    record = computed("sequence", CLIP, method="subpixel", mask=True, frames=15, size=[180, 160], reference=reference)
    path = np.interp(np.arange(15) / 2, range(8), SHIFTS) / 2
    assert record["data"].shape == (14, 180, 160, 2)
    expected = path[1:] if reference == "onset" else np.diff(path)
    found = [np.median(flow[mask, 0]) for flow, mask in zip(record["data"], record["mask"], strict=True)]
    np.testing.assert_allclose(found, expected, atol=0.02)
    assert not record["data"][~record["mask"]].any()
    np.testing.assert_allclose(transform(record["to_source"], record["landmarks"]), LANDMARKS, atol=1e-3)


def test_the_strain_of_a_linear_flow():
    flow = pixel_grid((20, 30)) @ np.array([[0.1, 0.3], [0.1, -0.2]], np.float32)
    expected = np.sqrt(0.1**2 + 0.2**2 + 0.4**2 / 2)
    mask = np.ones((20, 30), bool)
    np.testing.assert_allclose(computed("strain", {"data": flow, "mask": mask})["data"], expected, rtol=1e-4)
    mask[10:] = False  # and the cut of a mask is no strain
    cut = computed("strain", {"data": flow * mask[..., None], "mask": mask})["data"]
    np.testing.assert_allclose(cut[:9], expected, rtol=1e-4)
    assert not cut[9:].any()


def test_a_volumes_difference_map_shows_where_the_clip_changes():
    faces = np.full((5, 128, 96, 3), 100, np.uint8)
    faces[2:, :32, :48], faces[2:, 96:, 48:] = 140, 90
    record = computed("volume", CLIP | {"data": faces}, frames=30, size=[64, 48], training_subsets=[0.6])
    expected = np.zeros((64, 48))
    expected[:16, :24], expected[48:, 24:] = 1, 0.25
    np.testing.assert_allclose(record["difference"], expected, atol=1e-5)
    assert record["data"].shape == record["views"]["keep=0.6"]["data"].shape == (30, 64, 48, 3)


def test_the_ranking_puts_the_part_that_moves_first(tmp_path):
    parts, rows = {"=$brow$": np.s_[:110], "口": np.s_[215:260]}, []
    for clip, part in enumerate(parts.values()):
        pair = {"onset_face": FACE, "apex_face": FACE.copy(), "landmarks": LANDMARKS}
        pair["apex_face"][part] = np.roll(FACE, 3, axis=0)[part]
        rows.append(Row(f"d/s/{clip}", computed("regions", pair, window=24)["data"]))
    clips = [{"dataset": "d", "subject": "s", "clip": str(n), "label": label} for n, label in enumerate(parts)]
    recipe = [{"feature": "regions", "stage": "regions", "settings": {}, "weights": {}, "libraries": {}}]
    write_bundle(tmp_path / "b", clips, {"regions": FeatureRows(rows, recipe=recipe), "other": np.zeros((2, 68))})

    table, picture = write_ranking(tmp_path / "b", "regions", tmp_path / "out")
    first = {r["label"]: r["landmark"] for r in csv.DictReader(table.read_text().splitlines()) if r["rank"] == "1"}
    assert "brow" in first["'=$brow$"]
    assert "lip" in first["口"]
    assert set(parts) <= set(ElementTree.parse(picture).getroot().itertext())
    with pytest.raises(InputError, match="exists"):
        write_ranking(tmp_path / "b", "regions", tmp_path / "out")
    with pytest.raises(InputError, match="not made by the regions stage"):
        write_ranking(tmp_path / "b", "other", tmp_path / "new")
