import shutil

import pytest
from helpers import DLIB_FILE, SHARED
from hypothesis import settings

from mer_prep.synthetic.layouts import write_dataset

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("needs the real sheets, faces and weights in ../shared/data")
    return SHARED


@pytest.fixture(scope="session")
def pristine_videos(tmp_path_factory):
    root = tmp_path_factory.mktemp("synthetic") / "videos"
    write_dataset(root, "manifest", subjects=2, clips=3, frames=6, seed=1)
    return root


@pytest.fixture
def project(tmp_path, pristine_videos):
    """A working folder with two synthetic subjects in `videos`, and dlib's model in `weights`."""
    folder = tmp_path / "project"
    shutil.copytree(pristine_videos, folder / "videos")
    (folder / "weights").mkdir()
    (folder / "weights" / DLIB_FILE.name).symlink_to(DLIB_FILE)
    return folder
