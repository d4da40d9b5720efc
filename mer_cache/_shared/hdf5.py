"""Open HDF5 files without locks, which shared file systems often refuse. Our files never change once written."""

from pathlib import Path

import h5py

AFFECTS_RESULTS = False


def create_hdf5(path: Path) -> h5py.File:
    return h5py.File(path, "w", locking=False)


def read_hdf5(path: Path | str) -> h5py.File:
    """If this process already has the file open, HDF5 requires the same locking flags. So each value is tried."""
    for locking in (False, None, True):
        try:
            return h5py.File(path, "r", locking=locking)
        except OSError as error:
            if "flag values don't match" not in str(error):
                raise
    return h5py.File(path, "r", locking="best-effort")
