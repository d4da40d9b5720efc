"""The `mesh` detector, and the search and choice of a face, which it shares with dlib and FAN."""

import re
from importlib.resources import files

import cv2
import numpy as np
import pytest
from helpers import DLIB_FILE, decode, length

from mer_cache._shared.errors import InputError
from mer_prep.datasets.synthetic.portraits import portrait, subject_face
from mer_prep.face.detectors import Found, dlib68, mesh
from mer_prep.face.detectors.registry import METHODS
from mer_prep.face.detectors.search import Search
from mer_prep.face.detectors.vertices import PAIRS
from mer_prep.face.scheme import CHIN_TIP, INNER, JAW, NOSE_TIP, eye_distance
from mer_prep.face.template import TEMPLATE
from mer_prep.geometry.affine import similarity, transform
from mer_prep.video.frames import Frames

COLLINS, HOPPER = subject_face(2, seed=0), subject_face(1, seed=0)


@pytest.fixture(scope="module")
def by_dlib():
    return dlib68.load([DLIB_FILE], "cpu")


@pytest.fixture(params=["mesh", "dlib"])
def detect(request):
    return request.getfixturevalue(f"by_{request.param}")


@pytest.fixture(scope="module")
def people(shared, by_dlib):
    """A frame of each real video, with dlib's landmarks."""
    frames = {path.stem: Frames(str(path), 4, 4)[0] for path in sorted(shared.glob("[fl]*/*.mp[4g]"))}
    assert len(frames) == 12
    return {name: (frame, by_dlib(frame).points) for name, frame in frames.items()}


def miss(found, truth, part=INNER):
    """In eye distances."""
    return length(found.points - truth)[part].mean() / eye_distance(truth)


def scene(shape, *placements):
    """A grey frame with faces, each as (face, eye distance, centre, degrees clockwise), and their landmarks."""
    frame, truths = np.full((*shape, 3), 110, np.uint8), []
    for (image, points), eyes, centre, degrees in placements:
        scale = eyes / eye_distance(points)
        matrix = similarity(scale, np.radians(degrees), points.mean(axis=0), np.array(centre))
        smooth = cv2.GaussianBlur(image, (0, 0), 0.4 / scale)
        cv2.warpAffine(smooth, matrix[:2], shape[::-1], frame, borderMode=cv2.BORDER_TRANSPARENT)
        truths.append(transform(matrix, points))
    return frame, *truths


def upside_down(image, points):
    return image[::-1, ::-1].copy(), np.array(image.shape[1::-1]) - 1 - points


def tight(image, points):
    """From the brows to just above the chin, as the publishers crop."""
    margin = 0.1 * eye_distance(points)
    low, high = (
        (points.min(axis=0) + np.array([margin, -margin])).astype(int),
        (points.max(axis=0) - margin).astype(int),
    )
    return image[low[1] : high[1], low[0] : high[0]].copy(), points - low


def grey(image, points):
    return cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB), points


def dim(image, points):
    noise = np.random.default_rng(0).normal(0, 1, image.shape)
    return np.rint(image * (16 / image.mean()) + noise).clip(0, 255).astype(np.uint8), points


def backlit(image, points):
    return np.pad(dim(image, points)[0], [(0, 0), (0, 100), (0, 0)], constant_values=250), points


@pytest.mark.parametrize("index", [0, 1])
def test_the_mesh_gives_dlibs_points_and_a_depth(by_mesh, index):
    image, truth = portrait(index)
    found = by_mesh(image)
    assert miss(found, truth) < 0.06
    assert miss(found, truth, JAW) < 0.16
    assert miss(found, truth, CHIN_TIP) < 0.12
    assert found.surface.shape == (468, 3)
    solid = found.surface[PAIRS].mean(axis=1)
    np.testing.assert_allclose(solid[:, :2], found.points)
    # The ears are some 9 cm behind the tip of the nose, and the eyes 6 cm apart.
    assert 1.2 < (solid[[JAW[0], JAW[-1]], 2].mean() - solid[NOSE_TIP, 2]) / eye_distance(truth) < 1.8


def test_the_surface_turns_and_grows_with_the_face(by_mesh):
    image, _ = COLLINS
    x, y, z = by_mesh(image).surface.T
    larger = np.rot90(cv2.resize(image, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC))
    expected = np.column_stack([3 * y + 1, len(larger) - 1 - (3 * x + 1), 3 * z])
    assert length(by_mesh(larger).surface - expected).mean() < 3


@pytest.mark.parametrize("change", [tight, grey, dim, backlit, upside_down])
def test_hard_footage(detect, change):
    for face in (COLLINS, HOPPER):
        image, truth = change(*face)
        assert miss(detect(image), truth) < 0.08


@pytest.mark.parametrize("degrees", [30, 90, 135, 270])
def test_a_face_at_any_angle(detect, degrees):
    frame, truth = scene((480, 640), (HOPPER, 100, (300, 250), degrees))
    assert miss(detect(frame), truth) < 0.08


def test_a_small_face_in_a_large_frame(by_mesh):
    frame, truth = scene((1080, 1920), (COLLINS, 20, (1500, 300), 0))
    assert miss(by_mesh(frame), truth) < 0.06


def test_pictures_without_a_face(detect):
    pictures = [decode((files("skimage") / "data" / name).read_bytes()) for name in ("coffee.png", "coins.png")]
    noise = np.random.default_rng(0).integers(0, 4, (120, 160, 3), np.uint8)
    for picture in (*pictures, noise, noise[:1, :1], np.zeros((2, 600, 3), np.uint8)):
        with pytest.raises(InputError, match="no face was found"):
            detect(picture)


@pytest.mark.parametrize(
    "larger", [(COLLINS, 330, (420, 360), 0), (COLLINS, 200, (140, 360), 0), (COLLINS, 180, (400, 360), 180)]
)
def test_the_larger_face_is_taken_if_it_is_huge_or_cut_or_upside_down(detect, larger):
    frame, truth, _ = scene((720, 1280), larger, (HOPPER, 100, (1110, 300), 0))
    assert miss(detect(frame), truth) < 0.08


def test_a_larger_face_that_is_half_out_of_the_frame_is_not_passed_over(detect):
    frame, _, smaller = scene((720, 1280), (COLLINS, 260, (20, 360), 0), (HOPPER, 100, (1110, 300), 0))
    with pytest.raises(InputError, match=r"the largest face, at .* is cut off .* `face`"):
        detect(frame)
    assert miss(detect(frame, [1110, 300]), smaller) < 0.08


def test_a_doubtful_face_on_its_side_counts_only_if_there_is_no_other():
    def boxes(image):
        """Sure of a red square; doubtful of a blue one, and only while its green half is on top."""
        rows = []
        for channel, score in ((0, 1.0), (2, 0.1)):
            y, x = np.nonzero(image[..., channel] > 128)
            green = np.nonzero(image[..., 1] > 128)[0]
            if len(x) and (channel == 0 or (len(green) and green.mean() < y.mean() - np.ptp(y) / 8)):
                rows.append((x.min(), y.min(), x.max(), y.max(), score))
        return np.array(rows)

    def fit(image, box):
        return Found((box[:2] + box[2:]) / 2 + (TEMPLATE - TEMPLATE.mean(axis=0)) * (box[2] - box[0]) / 2.2)

    search, frame = Search(boxes, fit, smallest=40, close_up=128, sure=0.5), np.zeros((400, 800, 3), np.uint8)
    frame[100:300, 100:300, 2] = frame[100:300, 100:200, 1] = 255
    np.testing.assert_allclose(search(frame).points.mean(axis=0), [200, 200], atol=4)
    frame[160:240, 560:640, 0] = 255
    np.testing.assert_allclose(search(frame, "left").points.mean(axis=0), [600, 200], atol=4)


def test_choosing_between_alike_faces(detect):
    frame, left, right = scene((240, 480), (COLLINS, 60, (120, 120), 0), (HOPPER, 70, (350, 120), 0))
    with pytest.raises(InputError, match=r"2 faces, .* `face`.* left, right or a point") as refusal:
        detect(frame)
    places = np.array(re.findall(r"\[(\d+), (\d+)\]", str(refusal.value)), int)
    np.testing.assert_allclose(places, [[120, 120], [350, 120]], atol=4)
    forehead = [120, 55]
    for choice, truth in (("left", left), ("right", right), (forehead, left), (places[1].tolist(), right)):
        assert miss(detect(frame, choice), truth) < 0.08
    with pytest.raises(InputError, match=r"no face is at \[235, 120\], only at"):
        detect(frame, [235, 120])


def test_the_smaller_face_can_be_chosen(detect):
    frame, large, small = scene((300, 480), (COLLINS, 100, (150, 150), 0), (HOPPER, 30, (400, 100), 0))
    assert miss(detect(frame), large) < 0.08
    assert miss(detect(frame, "right"), small) < 0.1


def test_a_damaged_model_is_named(mesh_weights, tmp_path):
    detector, network = (weights.path for weights in METHODS["mesh"].weights(mesh_weights))
    (cut := tmp_path / network.name).write_bytes(network.read_bytes()[:100_000])
    for files_given, named in (([detector, cut], cut), ([network, detector], network)):
        with pytest.raises(InputError, match=f"{named} is damaged or holds no weights for mesh"):
            mesh.load(files_given, "cpu")


def test_the_mesh_agrees_with_dlib_on_real_people(by_mesh, people):
    for name, (frame, truth) in people.items():
        found = by_mesh(frame)
        assert miss(found, truth) < 0.065, name
        assert miss(found, truth, JAW) < 0.15, name
        image, moved = dim(*grey(*tight(frame, truth)))
        assert miss(by_mesh(image), moved) < 0.08, name


def test_real_people_upside_down(detect, people):
    for name, face in people.items():
        image, truth = upside_down(*face)
        assert miss(detect(image), truth) < 0.065, name
