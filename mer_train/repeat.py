"""Run an experiment again from the settings in its folder."""

from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_train.experiment import run_experiment
from mer_train.methods.requirements import is_network
from mer_train.request import Resources, as_saved, check_request, check_trust
from mer_train.storage.results import library_versions, read_metrics
from mer_train.summary import device_list


def repeat_experiment(folder: Path, bundle: Path, out: Path, trusted: str | None, resources: Resources) -> str:
    """The new summary, and how the result compares with the saved one."""
    saved = read_metrics(folder)
    check_trust(saved["method"], trusted, folder)
    if out.resolve() == folder.resolve():
        raise InputError(f"{out} holds the experiment that is to be repeated. Choose another --out.")
    named = {key: saved[key] for key in ("method", "feature", "task", "protocol", "search", "train", "test", "fold")}
    settings = as_saved(saved["method"], saved["settings"], is_network(saved["method"]))
    request = check_request(**named, seeds=len(saved["seeds"]), settings=settings)
    summary = run_experiment(bundle, request, out, resources)

    new = read_metrics(out)
    files = [name for name, sha256 in new["bundle"].items() if saved["bundle"].get(name) != sha256]
    lines = [f"{name} is not the file that {folder} was made from." for name in files]
    if new["seeds"] == saved["seeds"]:
        lines.append(f"The scores are the same as in {folder}.")
    else:
        then = saved.get("libraries")
        lines.append(f"The scores differ from those in {folder}, whose UF1 is {saved.get('uf1')}.")
        if then and then != library_versions():
            lines.append(f"The earlier run used other versions of the libraries: {then}.")
        lines += _device_remarks(saved["devices"], new["devices"])
    return summary + "".join(f"{line}\n" for line in lines)


def _device_remarks(then: dict[str, int], now: dict[str, int]) -> list[str]:
    """Older results do not name their devices."""
    if then and (then.keys() != now.keys() or len(now) > 1):
        return [
            f"The earlier run was trained on {device_list(then)}, and this run on {device_list(now)}. "
            "Devices differ in their rounding and their random numbers."
        ]
    if now.keys() != {"cpu"}:
        return [
            "A result from a GPU is reproducible only on the same GPU model with the same libraries, "
            "and only if torch gave no warning about an operation without a deterministic implementation."
        ]
    return []
