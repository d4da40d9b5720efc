"""Run one job of the plan: `python -I run_job.py ORDER [GPU ...]`."""

import errno
import gc
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

WORKFLOW = Path(__file__).resolve().parents[2]
ROOT = WORKFLOW.parents[1] if WORKFLOW.name == "_workflow" else WORKFLOW


class OwnPackages:
    """Finds the packages that planned the job, and nothing else that is installed beside them."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(ROOT)]) if name in ("mer_prep", "mer_cache", "mer_train") else None


# Outside `main`, because the processes that a job starts import this file and need it too.
sys.meta_path.insert(0, OwnPackages)


def main() -> None:
    from mer_cache._shared.errors import InputError
    from mer_cache._shared.install_hints import import_remedy
    from mer_prep.pipeline.ahead import run_with_siblings
    from mer_prep.pipeline.gpus import using_one_of
    from mer_prep.pipeline.job import Job
    from mer_prep.video.limits import MAX_SIDE

    # Snakemake limits the threads of most libraries, but not OpenCV's.
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ.get("OMP_NUM_THREADS", "1")
    # With these, OpenCV refuses an image by its header, before it takes the memory.
    os.environ["OPENCV_IO_MAX_IMAGE_WIDTH"] = os.environ["OPENCV_IO_MAX_IMAGE_HEIGHT"] = str(MAX_SIDE)
    job = Job.from_order(Path(sys.argv[1]))
    try:
        # Beforehand, since a process that is killed has no last word.
        job.failure.write_text(
            f"{job.output}: its job was stopped. It may have run out of memory, disk or time.", "utf-8"
        )
        with using_one_of(sys.argv[2:]):
            run_with_siblings(job)
        job.failure.unlink(missing_ok=True)
        gc.freeze()  # or Python would search the libraries' objects for garbage on its way out
        return
    except InputError as error:
        message = str(error)
    except ImportError as error:
        message = import_remedy(error)
    except SystemExit as error:
        message = f"{job.output}: {str(error).removeprefix('error: ')}"
    except Exception as error:
        # HDF5 wraps the system's error in a page of its own.
        full = [cause for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT)) if cause in str(error)]
        cause = f"{full[0]}. Make room and run again" if full else f"{error!r}. Its log under results/logs has more"
        job.failure.write_text(f"{job.output}: {cause}.", "utf-8")
        raise
    job.failure.write_text(message, "utf-8")
    sys.exit(message)


if __name__ == "__main__":
    main()
