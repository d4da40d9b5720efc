"""File systems without locks, and HDF5 files that the user has open too."""

import errno
import fcntl
import json
import os
from unittest.mock import Mock

import h5py
import numpy as np
import pytest
from experiments import LABELS, bundle, flows

from mer_cache import BundleError, open_bundle
from mer_cache.cli import main
from mer_prep.pipeline.gpus import VISIBLE, using_one_of
from mer_prep.pipeline.store import HEADER_BYTES, write_header
from mer_prep.stages.records import WorkingFile

LOCKING = [None, False, True, "best-effort"]


def test_writing_merging_and_reading_take_no_lock(tmp_path, monkeypatch):
    """If HDF5 had locked a file that it has open, a second lock would be refused."""
    opened, original = [], h5py.File.__init__

    def checked(file, path, *arguments, **options):
        original(file, path, *arguments, **options)
        if isinstance(path, os.PathLike):
            with path.open("rb") as other:
                fcntl.flock(other, fcntl.LOCK_EX | fcntl.LOCK_NB)
            opened.append(file.mode)

    monkeypatch.setattr(h5py.File, "__init__", checked)
    parts = [bundle(tmp_path / name, LABELS, flows(LABELS), dataset=name) for name in "ab"]
    main(["merge", *map(str, parts), "--out", str(tmp_path / "both")])
    assert len(open_bundle(tmp_path / "both")["x"].array()) == 2 * len(LABELS)
    assert opened.count("r+") == 3


@pytest.mark.parametrize("locking", LOCKING)
def test_a_bundle_and_h5py_can_read_one_file_in_either_order(tmp_path, locking):
    path = bundle(tmp_path / "b", LABELS, values := flows(LABELS))
    with h5py.File(path / "x.h5", "r", locking=locking):
        np.testing.assert_array_equal(open_bundle(path)["x"].array(), values)
    for row, value in enumerate(open_bundle(path)["x"]):
        with h5py.File(path / "x.h5", "r", locking=locking) as file:
            np.testing.assert_array_equal(file["data"][row], value)


@pytest.mark.parametrize("locking", LOCKING)
def test_a_working_file_opens_while_h5py_has_it(tmp_path, locking):
    with h5py.File(path := tmp_path / "s01.h5", "w", userblock_size=HEADER_BYTES) as file:
        file.attrs["about"] = json.dumps({"clips": {}})
    write_header(path, final=True)
    with h5py.File(path, "r", locking=locking):
        assert WorkingFile({"path": str(path)}).about == {"clips": {}}


def test_a_file_that_may_not_be_read_is_not_called_damaged(tmp_path, monkeypatch):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    monkeypatch.setattr(h5py, "File", Mock(side_effect=OSError(errno.EACCES, "Unable to open file")))
    with pytest.raises(BundleError, match="cannot be read: Permission denied"):
        open_bundle(path)["x"]


def test_a_job_gets_a_gpu_without_locks(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv(VISIBLE, "4,7")
    monkeypatch.setattr(fcntl, "flock", Mock(side_effect=OSError(errno.ENOLCK, "No locks available")))
    with using_one_of(["4", "7"]):
        assert os.environ[VISIBLE] in ("4", "7")
