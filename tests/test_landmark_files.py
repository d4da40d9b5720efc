"""The landmarks that a clip brings. Frame n's face lies n pixels to the right, so a result tells its frame."""

import json
import shutil

import cv2
import numpy as np
import pytest
from helpers import write_video

from mer_cache._shared.errors import InputError
from mer_prep.datasets.readers import read_dataset
from mer_prep.datasets.synthetic.layouts import write_dataset
from mer_prep.face.template import TEMPLATE
from mer_prep.pipeline.file_hashes import FileHashes
from mer_prep.stages.base import Item
from mer_prep.stages.landmarks import Landmarks

FACE = np.round((TEMPLATE - TEMPLATE.min(axis=0)) / np.ptp(TEMPLATE[:, 0]) * 60 + 10, 1)
AXES = [f"{axis}_{number}" for axis in "xy" for number in range(68)]
FRAMES = range(12)
NAMES = [f"img{95 + n}.png" for n in FRAMES]
# Both are the frames 3 to 8 of their 12.
VIDEO, FOLDER = "v.avi,3,8", "ann/a,98,103"


def face(n):
    return FACE + np.array([n, 0])


def cells(n):
    return face(n).T.ravel().round(1).tolist()


@pytest.fixture
def root(tmp_path):
    frame = np.full((100, 200, 3), 128, np.uint8)
    write_video(tmp_path / "v.avi", [frame for _ in FRAMES])
    (tmp_path / "ann/a").mkdir(parents=True)
    for name in NAMES:
        cv2.imwrite(str(tmp_path / "ann/a" / name), frame)
    return tmp_path


def given(root, clip, landmarks, /, choice="", **keys):
    (root / "clips.csv").write_text(f"subject,clip,path,onset,offset,landmarks,face\ns,c,{clip},{landmarks},{choice}")
    [found] = read_dataset("mine", "manifest", root, root / "clips.csv", **keys)
    if found.problem:
        raise InputError(found.problem)
    return Landmarks().clip_inputs(found)


def frame_of(root, clip, landmarks, choice="", **keys):
    """The frame whose points the stage takes. As in a job, it is given what JSON can hold."""
    sent = json.loads(json.dumps(given(root, clip, landmarks, choice, **keys), default=str))
    points = Landmarks().compute(Item("mine/s/c", sent, {}, {}))["data"]
    np.testing.assert_allclose(points, face(shift := round(points[0, 0] - FACE[0, 0])), atol=0.01)
    return shift


def save(root, header, rows, separator=","):
    (root / "a.csv").write_text("".join(separator.join(map(str, row)) + "\n" for row in [header, *rows]))
    return "a.csv"


def openface(root, frames=FRAMES, fps=25, failed=(), skipped=(), more=()):
    """`frames` are those that it was shown, in order. With no `fps`, they were a folder's images."""
    space = [f"{axis}_{number}" for axis in "XYZ" for number in range(68)]
    rows = [
        [index + 1, 0, f"{fps and index / fps:.3f}", 0.98, int(n not in failed), *cells(n), *[7] * len(space)]
        for index, n in enumerate(frames)
        if n not in skipped
    ]
    rows += [[4, 1, 0.12, 0.9, success, *cells(n), *[7] * len(space)] for n, success in more]
    return save(root, ["frame", "face_id", "timestamp", "confidence", "success", *AXES, *space], rows, ", ")


def py_feat(root, rows):
    """Each row is its input, its `frame`, and the frame that it shows, or None if no face was found."""
    lines = [[frame, *([""] * 137 if n is None else [0.99, *cells(n)]), source, frame] for source, frame, n in rows]
    return save(root, ["frame", "FaceScore", *AXES, "input", "frame"], lines)


def pts(path, n):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("version: 1\r\nn_points:  68\r\n{\r\n" + "".join(f"{x} {y}\r\n" for x, y in face(n) + 1) + "}")


def test_files_of_one_face(root):
    np.savetxt(root / "a.txt", face(3))
    np.savetxt(root / "a.csv", face(3), delimiter=",", header="x,y", comments="")
    np.savetxt(root / "b.csv", np.c_[range(68), face(3)[:, ::-1]], delimiter=";", header=';"Y";"X"', comments="")
    (root / "c.csv").write_text((root / "b.csv").read_text().replace(".", ","))
    (root / "a.json").write_text(json.dumps(face(3).tolist()))
    pts(root / "a.pts", 3)
    for name in ("a.txt", "a.csv", "b.csv", "c.csv", "a.json", "a.pts"):
        assert frame_of(root, VIDEO, name, choice="190 5") == 3


def test_files_that_hold_no_face(root):
    (root / "d.csv").write_text("x\ty\n" + "43,24\t140,77\n" * 68)
    (root / "cut.pts").write_text("version: 1\n{\n1 2\n")
    (root / "aus.csv").write_text("frame, face_id, AU01_r\n1, 0, 0.3\n")
    save(root, [*AXES, "x_68"], [[1] * 137])
    np.save(root / "five.npy", FACE[:5])
    np.save(root / "pickle.npy", np.array([{}]))
    with (root / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<f8", "fortran_order": False, "shape": (10**10, 68, 2)})
    messages = {"d.csv": "has 4 values", "cut.pts": "closing brace", "aus.csv": "-2Dfp", "a.csv": "more than 68"}
    messages |= {"five.npy": r"\(5, 2\)", "pickle.npy": "cannot be read", "huge.npy": "cannot be read"}
    for name, message in messages.items():
        with pytest.raises(InputError, match=message):
            frame_of(root, VIDEO, name)


@pytest.mark.parametrize("clip", [VIDEO, FOLDER])
def test_an_array_has_a_row_for_each_frame_or_is_refused(root, clip):
    for frames in (FRAMES, range(3, 9), [3]):
        np.save(root / "a.npy", [face(n) for n in frames])
        assert frame_of(root, clip, "a.npy") == 3
    for frames in ([0, *range(2, 12)], range(3, 8), range(13)):
        np.save(root / "a.npy", [face(n) for n in frames])
        with pytest.raises(InputError, match=f"holds {len(frames)} faces, but the clip has 6 frames and its .* has 12"):
            frame_of(root, clip, "a.npy")


@pytest.mark.parametrize("codec", ["FFV1", "WMV2"])  # The packets of WMV do not tell the number of frames.
def test_an_array_of_a_clip_that_runs_to_the_videos_end(root, codec):
    writer = cv2.VideoWriter(str(root / "w.avi"), cv2.VideoWriter_fourcc(*codec), 25, (200, 100))
    for n in FRAMES:
        writer.write(np.full((100, 200, 3), 100 + n, np.uint8))
    writer.release()
    for frames in (range(3, 12), FRAMES):
        np.save(root / "a.npy", [face(n) for n in frames])
        assert frame_of(root, "w.avi,3,", "a.npy") == 3


@pytest.mark.parametrize(
    ("clip", "name", "shift", "frames", "clear"),
    [
        (VIDEO, "{:06}", 1, FRAMES, True),
        (VIDEO, "{}", 0, FRAMES, True),
        (VIDEO, "{}", 0, [0, 3, 11], True),
        (VIDEO, "{}", 1, [2, 3, 11], True),
        (VIDEO, "{}", 0, range(3, 9), True),
        (VIDEO, "{}", 1, range(3, 9), True),
        (VIDEO, "{}", -2, range(3, 9), True),
        (VIDEO, "{}", 0, range(1, 12), False),
        (VIDEO, "{}", 0, range(8), False),
        (FOLDER, "img{}", 95, [3, 4], True),
        (FOLDER, "img{}.png", 95, range(-5, 40), True),
        (FOLDER, "{:06}", 95, FRAMES, True),
        (FOLDER, "{:06}", 1, FRAMES, True),
        (FOLDER, "{:06}", 1, range(11), False),
    ],
)
def test_a_folder_of_pts_files(root, clip, name, shift, frames, clear):
    for n in frames:
        pts(root / "annot" / f"{name.format(n + shift)}.pts", n)
    if clear:
        assert frame_of(root, clip, "annot") == 3
    else:
        with pytest.raises(InputError, match="not clear which belong to the onset"):
            frame_of(root, clip, "annot")


def test_the_file_that_is_read_counts_in_the_cache_and_none_stands_in_for_it(root):
    def digest():
        return json.dumps(FileHashes(root / "hashes.json").identify(given(root, VIDEO, "annot"), {}))

    for n in FRAMES:
        pts(root / f"annot/{n + 1}.pts", n)
    before = digest()
    pts(root / "annot/10.pts", 50)
    assert digest() == before
    pts(root / "annot/4.pts", 50)
    assert digest() != before
    (root / "annot/4.pts").unlink()
    with pytest.raises(InputError, match="no file for the onset, frame 3"):
        frame_of(root, VIDEO, "annot")


@pytest.mark.parametrize("clip", [VIDEO, FOLDER])
def test_openface_on_a_video(root, clip):
    assert frame_of(root, clip, openface(root)) == 3
    assert frame_of(root, clip, openface(root, failed=[2], skipped=[0, 1])) == 3
    assert frame_of(root, clip, openface(root, range(3, 9))) == 3
    for keys, message in (
        ({"failed": [3]}, "marked as failed"),
        ({"skipped": [3]}, "no row for the onset"),
        ({"frames": range(24)}, "covers 24 frames"),
        ({"frames": range(2, 10)}, "covers 8 frames"),
    ):
        with pytest.raises(InputError, match=message):
            frame_of(root, clip, openface(root, **keys))


def test_a_corrected_onset_never_gets_the_points_of_the_old_one(root):
    moved = {"s/c": {"onset": 4, "offset": 9}}
    assert frame_of(root, VIDEO, openface(root), corrections=moved) == 4
    with pytest.raises(InputError, match="onset was corrected"):
        frame_of(root, VIDEO, openface(root, range(3, 9)), corrections=moved)


def test_a_correction_stands_in_for_what_a_datasets_folder_lacks(root):
    corrections = {"s/c": {"landmarks": None}}
    assert given(root, VIDEO, "", corrections=corrections, landmarks=root)["landmarks"] is None


def test_openface_takes_a_folders_images_in_the_order_of_text(root):
    shown = sorted(FRAMES, key=NAMES.__getitem__)
    assert frame_of(root, FOLDER, openface(root, shown, fps=0)) == 3
    with pytest.raises(InputError, match="made from a folder of images"):
        frame_of(root, VIDEO, "a.csv")
    with pytest.raises(InputError, match="covers 11 images"):
        frame_of(root, FOLDER, openface(root, shown[1:], fps=0))
    with pytest.raises(InputError, match="does not show whether"):
        frame_of(root, FOLDER, save(root, ["frame", "success", *AXES], [[n + 1, 1, *cells(n)] for n in FRAMES]))


def test_openface_on_single_images(root):
    (root / "each").mkdir()
    for n, name in enumerate(NAMES):
        shutil.move(
            root / save(root, ["face", "confidence", *AXES], [[0, 0.9, *cells(n)]]), root / f"each/{name[:-3]}csv"
        )
    assert frame_of(root, FOLDER, "each") == frame_of(root, FOLDER, "each/img98.csv") == 3


def test_one_of_several_faces_is_chosen(root):
    table = openface(root, more=[(100, 1)])
    assert [frame_of(root, VIDEO, table, choice) for choice in ("left", "right", "140 40")] == [3, 100, 100]
    with pytest.raises(InputError, match="there are 2 faces"):
        frame_of(root, VIDEO, table)
    with pytest.raises(InputError, match="one of the faces was lost"):
        frame_of(root, VIDEO, openface(root, failed=[3], more=[(100, 1)]), "left")
    with pytest.raises(InputError, match="no face is at"):
        frame_of(root, VIDEO, openface(root), "140 40")


def test_py_feat_on_videos(root):
    assert frame_of(root, VIDEO, py_feat(root, [("v.avi", n, n) for n in FRAMES[::3]])) == 3
    assert frame_of(root, FOLDER, py_feat(root, [("v.avi", n, n) for n in FRAMES])) == 3
    both = [(f"C:\\old\\{name}", n, n + shift) for name, shift in (("u.avi", 20), ("v.avi", 0)) for n in FRAMES]
    assert frame_of(root, VIDEO, py_feat(root, both)) == 3
    for rows, message in (
        ([("v.avi", n, None if n == 3 else n) for n in FRAMES], "marked as failed"),
        ([("v.avi", n, n) for n in FRAMES[::2]], "no row for the onset"),
        ([(name, n, n) for name in ("t.avi", "u.avi") for n in FRAMES], "covers 2 recordings, and none"),
    ):
        with pytest.raises(InputError, match=message):
            frame_of(root, VIDEO, py_feat(root, rows))


def test_py_feat_on_images_goes_by_their_names(root):
    def listed(folder, shift):
        return [(f"/old/{folder}/{name}", at, NAMES.index(name) + shift) for at, name in enumerate(sorted(NAMES))]

    assert frame_of(root, FOLDER, py_feat(root, listed("bob/a", 20) + listed("ann/a", 0))) == 3
    with pytest.raises(InputError, match="none of them"):
        frame_of(root, FOLDER, py_feat(root, listed("bob/a", 20) + listed("ann/b", 0)))


def test_a_table_that_a_spreadsheet_saved_or_that_is_cut_off(root):
    text = (root / openface(root)).read_text().lower()
    (root / "a.csv").write_text("Ann\n\n" + text.replace(", ", ";").replace(".", ",") + ";;\n", "utf-8-sig")
    assert frame_of(root, VIDEO, "a.csv") == 3
    (root / "a.csv").write_text(text[:-100])
    with pytest.raises(InputError, match="line 13 has"):
        frame_of(root, VIDEO, "a.csv")


def test_a_datasets_folder_has_landmarks_in_any_format(tmp_path):
    write_dataset(root := tmp_path / "data", "casme", subjects=1, clips=5, frames=5, seed=0)
    place = root / "landmarks/sub01"
    for file in sorted(place.iterdir())[1:]:
        file.unlink()
    for name in ("EP01_1.csv", "EP02_1.csv", "EP03_1/1.pts", "EP04_1.pts", "EP04_1.json"):
        pts(place / name, 0)
    (root / "CASME_raw_selected").rename(root / "frames")  # which would be preferred to any other folder
    *found, both, none = read_dataset("d", "casme", root, landmarks=root / "landmarks")
    assert [(c.landmarks.name, c.problem) for c in found] == [(n, None) for n in ("EP01_1.npy", "EP02_1.csv", "EP03_1")]
    assert "its landmarks are both" in both.problem
    assert "its landmarks do not exist" in none.problem
