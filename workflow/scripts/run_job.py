"""Run one job of the plan: `python -I run_job.py [GPU ...] OUTPUT LOG`."""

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


# This runs on import, because the processes that a job starts import this file and need the finder too.
sys.meta_path.insert(0, OwnPackages)


if __name__ == "__main__":
    from mer_prep.pipeline.worker import main

    *gpus, output, log = sys.argv[1:]
    main(output, log, gpus)
