"""Many experiments side by side: their scores, the settings in which they differ, and paired tests."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mer_cache._shared.plugins import is_plugin
from mer_train.evaluation.counts import grouped, scores, stacked
from mer_train.evaluation.metrics import bootstrap, interval
from mer_train.evaluation.significance import holm, paired_p
from mer_train.storage.results import OUTDATED, Predictions, read_metrics, read_predictions

Record = dict[str, Any]

# A record's keys for a setting and for a dataset's score start so.
SETTING, DATASET = "setting:", "dataset:"


def comparison(folders: Sequence[Path]) -> list[Record]:
    """A record for each experiment. Its baseline is the first one that has its clips, labels and protocol."""
    names = [Path(os.path.abspath(folder)).name for folder in folders]  # noqa: PTH100, a link keeps its own name
    described = [read_metrics(folder) for folder in folders]
    baselines: dict[Any, tuple[Record, Predictions]] = {}
    records = []
    for folder, name, metrics, settings in zip(folders, names, described, _differences(described), strict=True):
        ours = read_predictions(folder, metrics)
        record: Record = {"experiment": name if names.count(name) == 1 else str(folder)}
        record |= {"method": metrics["method"], "feature": metrics["feature"], **settings}
        record |= {"task": metrics["task"] and _text(metrics["task"]), "protocol": _protocol(metrics)}
        record |= {"clips": len(ours.ids), "seeds": len(ours.predicted)}
        baseline, theirs = baselines.setdefault((metrics["protocol"], ours.ids, ours.labels), (record, ours))
        record |= _scores(ours, theirs) | _dataset_scores(ours, metrics["corpora"])
        record |= {"baseline": None if baseline is record else baseline["experiment"], "note": metrics["note"]}
        records.append(record | {"outdated": (folder / OUTDATED).exists()})
    tested = [record for record in records if record["baseline"] is not None]
    for record, corrected in zip(tested, holm([record["p"] for record in tested]), strict=True):
        record["p_holm"] = corrected
    keys = dict.fromkeys(key for record in records for key in record)
    return [keys | record for record in records]


def _scores(ours: Predictions, baseline: Predictions) -> Record:
    own = stacked(ours.true, ours.predicted, ours.people)
    # Releases may name one person differently, so a pair is resampled by the baseline's names.
    paired, theirs = (stacked(each.true, each.predicted, baseline.people) for each in (ours, baseline))
    resampled = [bootstrap(counts) for counts in (own, paired, theirs)]
    record: Record = {}
    for name, by_seed in scores(own.sum(axis=0)).items():
        record |= _figures(name, by_seed.mean(), resampled[0][name])
        record[f"{name}_spread"] = float(by_seed.std(ddof=1)) if len(by_seed) > 1 else None
        difference = by_seed.mean() - scores(theirs.sum(axis=0))[name].mean()
        change = _figures(f"{name}_difference", difference, resampled[1][name] - resampled[2][name])
        record |= dict.fromkeys(change) if ours is baseline else change
    return record | {"p": None if ours is baseline else paired_p(theirs, paired), "p_holm": None}


def _figures(name: str, value: float, resampled: np.ndarray) -> Record:
    low, high = interval(resampled)
    return {name: float(value), f"{name}_low": low, f"{name}_high": high}


def _dataset_scores(ours: Predictions, corpora: dict[str, str]) -> Record:
    """By the published dataset's name, unless a bundle has it twice. Empty if all clips are of one dataset."""
    datasets = grouped(ours.true, ours.predicted, [clip_id.partition("/")[0] for clip_id in ours.ids])
    names = corpora if len(set(corpora.values())) == len(corpora) else {}
    return {
        f"{DATASET}{names.get(dataset, dataset)}:{score}": float(scores(counts)[score].mean())
        for dataset, counts in datasets.items()
        for score in ("uf1", "uar")
        if len(datasets) > 1
    }


def _differences(described: list[dict[str, Any]]) -> list[Record]:
    """Each experiment's values of the settings that differ within one method, or between features that have them."""
    own = [
        {key: _text(value) for key, value in metrics["settings"].items() if not key.startswith("_")}
        | {key: f"search of {len(values)}: {_span(values)}" for key, values in metrics["search"].items()}
        for metrics in described
    ]
    method_keys = dict.fromkeys(key for settings in own for key in settings)
    seen: dict[tuple[str, str], set[str | None]] = {}
    for metrics, settings in zip(described, own, strict=True):
        for key in method_keys:
            # A plug-in has its own default for what is not set. A shipped method lacks only what a later release added.
            if key in settings or is_plugin(metrics["method"]):
                seen.setdefault((key, metrics["method"]), set()).add(settings.get(key))
    for metrics, settings in zip(described, own, strict=True):
        for key, values in metrics["feature_settings"].items():
            settings[key] = ", ".join(map(_text, values))
            seen.setdefault((key, ""), set()).add(settings[key])
    keys = dict.fromkeys(key for (key, _), values in seen.items() if len(values) > 1)
    return [{SETTING + key: settings.get(key) for key in keys} for settings in own]


def _span(values: list[Any]) -> str:
    return ", ".join(map(_text, values if len(values) < 5 else [values[0], "...", values[-1]]))


def _protocol(metrics: dict[str, Any]) -> str:
    if metrics["fold"]:
        return f"only {metrics['fold']}"
    if metrics["train"] or metrics["test"]:
        return " to ".join("+".join(metrics[side]) or "others" for side in ("train", "test"))
    return metrics["protocol"]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
