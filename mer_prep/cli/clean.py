"""`mer-prep clean`: delete the working files that the given configs no longer need. It never touches a result."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mer_cache._shared.errors import InputError
from mer_prep.cli.disk_space import size_text
from mer_prep.config.files import read_yaml
from mer_prep.config.load import load_config
from mer_prep.config.schema import VariantBundle
from mer_prep.datasets.overview import problems
from mer_prep.pipeline import results
from mer_prep.pipeline.jobs import Spot, Task
from mer_prep.pipeline.paths import NOTES, RESULTS, STORE
from mer_prep.pipeline.plan import Plan
from mer_prep.pipeline.reports import bundle_report, experiment_previews
from mer_prep.pipeline.store import DIGITS, has_header
from mer_prep.pipeline.targets import target_bundles
from mer_prep.spotting.results.stored import NAME


def clean(configfiles: Sequence[Path], delete: bool) -> list[str]:
    if delete and any(Path(".snakemake/locks").glob("*.lock")):
        raise InputError("another run is using this folder. If it was killed, use `mer-prep run --unlock` first.")
    needed: set[Path] = set()
    for file in configfiles:
        user = read_yaml(file)
        plans = [Plan(load_config(user), conda) for conda in (False, True)]
        needed |= {entry for plan in plans for entry in _needed(file, user, plan)}
        if all(plan.unspotted for plan in plans):
            raise InputError(
                f"{file} has recordings that are not spotted yet, so it is not clear what it needs. Run it first."
            )
    entries = (path for path in sorted(STORE.glob("*/*")) if re.fullmatch(f"[0-9a-f]{{{DIGITS}}}", path.name))
    unneeded = {entry: paths for entry in entries if (paths := _ours(entry, entry in needed))}
    if not unneeded:
        return ["There is nothing to free."]

    counts, sizes = Counter[str](), Counter[str]()
    for entry, paths in unneeded.items():
        counts[entry.parent.name] += 1
        sizes[entry.parent.name] += sum(f.stat().st_size for p in paths for f in (p, *p.rglob("*")) if f.is_file())
    lines = [f"{STORE / kind}: {counts[kind]} no longer needed, {size_text(size)}" for kind, size in sizes.items()]
    if not delete:
        return [*lines, f"Nothing was deleted. Add --delete to free {size_text(sizes.total())}."]
    for entry, paths in unneeded.items():
        _delete(entry, paths)
    shutil.rmtree(NOTES, ignore_errors=True)  # what the jobs of failed runs have left
    return [*lines, f"Freed {size_text(sizes.total())}."]


def _needed(configfile: Path, user: dict[str, Any], plan: Plan) -> Iterator[Path]:
    """The store's folders for the config's targets, and for all the bundles and experiments that the file names."""
    for name in plan.config.spotted:
        plan.clips(name)
    for name in {*target_bundles(plan), *map(str, user.get("bundles") or ())}:
        bundle_report(plan, name)
    for name in plan.config.experiments_among([*plan.config.targets, *(user.get("experiments") or ())]):
        if isinstance(plan.config.bundles[bundle := plan.config.experiments[name].bundle], VariantBundle):
            bundle_report(plan, bundle)
        experiment_previews(plan, name)
        yield results.folds(plan, name)
    # If a dataset's disk is unplugged, all of its working files would look unneeded.
    if lines := [line for clips in plan.datasets.values() for line in problems(clips)]:
        raise InputError(f"{configfile} has clips that cannot be read, so it is not clear what it needs. {lines[0]}")
    plan.hashes.save()
    yield from (job.output.parent for job in plan.jobs.values() if isinstance(job, Task | Spot))


def _ours(entry: Path, needed: bool) -> list[Path]:
    """What can be deleted in one folder of the store. A killed job leaves a partial file even in a needed folder."""
    partial = list(entry.glob(".*.partial"))
    if needed:
        return partial
    if entry.parent.name == "folds":
        return [*entry.glob(".folds-*"), *entry.glob(".inputs-*")]
    return partial + [path for path in (*entry.glob("*.h5"), *entry.glob(NAME)) if has_header(path)]


def _delete(entry: Path, paths: list[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
            continue
        path.unlink()
        for folder, suffix in (("logs", "log"), ("benchmarks", "tsv")):
            (RESULTS / folder / entry.parent.name / path.stem / f"{entry.name}.{suffix}").unlink(missing_ok=True)
    with suppress(OSError):  # the folder is needed, or holds a file that is not ours
        entry.rmdir()
