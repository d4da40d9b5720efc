import numpy as np
import pytest

from mer_cache._shared.errors import InputError
from mer_prep.config.load import load_config
from mer_prep.datasets.synthetic.layouts import write_dataset
from mer_prep.datasets.synthetic.portraits import subject_face
from mer_prep.face.detectors.plausible import check_landmarks
from mer_prep.geometry.affine import similarity, transform

FACE, POINTS = subject_face(2, seed=0)


def test_a_tilted_face_is_plausible():
    centre = POINTS.mean(axis=0)
    assert check_landmarks(transform(similarity(0.5, 0.6, centre, centre), POINTS), FACE.shape) is None


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (POINTS * np.nan, "not numbers"),
        (POINTS / 320, "px apart"),
        (POINTS * 3, "outside"),
        (POINTS[:, ::-1], "mirrored"),
        (POINTS * [1, 0.2], "shape of a face"),
        (np.roll(POINTS, 7, axis=0), "shape of a face"),
        (np.random.default_rng(0).uniform(0, 300, (68, 2)), "shape of a face"),
    ],
)
def test_implausible_landmarks(points, message):
    with pytest.raises(InputError, match=message):
        check_landmarks(points, FACE.shape)


def faces_of(folder, cells, **keys):
    """The choices of a manifest whose face column has these cells."""
    (folder / "a.avi").touch()
    rows = [f'p{number},{number},a.avi,"{cell}"' for number, cell in enumerate(cells)]
    (folder / "clips.csv").write_text("\n".join(["subject,clip,path,face", *rows]))
    dataset = {"reader": "manifest", "root": folder, "sheet": folder / "clips.csv"} | keys
    return [clip.face for clip in load_config({"datasets": {"mine": dataset}}).datasets["mine"].read("mine")]


def test_a_manifests_face_comes_before_the_datasets(tmp_path):
    cells = ["", "Left", "320 240", "320,240", "[0, 12.5]"]
    assert faces_of(tmp_path, cells, face="right") == ["right", "left", (320, 240), (320, 240), (0, 12.5)]
    assert faces_of(tmp_path, [""], face=[10, 20.5]) == [(10, 20.5)]
    assert faces_of(tmp_path, [""]) == [None]


def test_a_published_dataset_takes_a_face(tmp_path):
    write_dataset(tmp_path / "samm", "samm", subjects=1, clips=1, frames=5, seed=0)
    config = load_config({"datasets": {"samm": {"reader": "samm", "root": tmp_path / "samm", "face": "left"}}})
    assert [clip.face for clip in config.datasets["samm"].read("samm")] == ["left"]


@pytest.mark.parametrize("face", ["middle", 320, [1, 2, 3], [-5, 20], [float("nan"), 1], [True, False], {"x": 1}])
def test_a_face_that_is_no_choice(tmp_path, face):
    with pytest.raises(InputError, match=r"datasets.mine.face: .* Give left, right or a point"):
        faces_of(tmp_path, [""], face=face)
    with pytest.raises(InputError, match=r"row 2: the face is .*, not left, right or a point"):
        faces_of(tmp_path, [face])
