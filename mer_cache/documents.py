"""The files that describe a bundle: its manifest, and a README for the colleague who receives it."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mer_cache._shared.hashes import digest
from mer_cache._shared.people import count_people, identify, joins
from mer_cache.citations import CITATIONS, OBJECTIVE_CLASSES
from mer_cache.layout import CLIP_COLUMNS, CLIPS, CONFIG, FORMAT, MANIFEST, README, VERSION

Clips = Sequence[Mapping[str, Any]]

# Only for a feature whose description lacks `shows_face`, so a new stage needs no entry.
FACE_STAGES = ("crop", "lwm", "evm", "face", "magnify", "volume", "shape", "graph")
FACELESS_STAGES = ("landmarks", "apex", "points", "flow", "sequence", "strain", "regions")


def documents(
    clips: Clips,
    features: Mapping[str, Any],
    files: Mapping[str, Any],
    origin: str,
    config: str | None,
    source_configs: Sequence[str] = (),
    left_out: Sequence[str] = (),
) -> dict[str, bytes]:
    """The contents of the README, of the config if there is one, and of the manifest, by file name.

    `origin` is `write`, `merge` or `export`. `source_configs` made parts of a merged bundle, and do not rebuild it.
    """
    lines = [*_readme(clips, features, config, left_out), *_sources(source_configs)]
    texts = {README: "\n".join(lines) + "\n"} | ({CONFIG: config} if config else {})
    contents = {name: text.encode() for name, text in texts.items()}
    listed = {name: {"sha256": hashlib.sha256(data).hexdigest(), "bytes": len(data)} for name, data in contents.items()}
    # The documents are not in `files`, because readers of format 1 expect only the clips and features there.
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "features": features,
        "files": files,
        "documents": listed,
    }
    manifest |= {"origin": origin} | ({"source_configs": source_configs} if source_configs else {})
    manifest["digest"] = manifest_digest(json.loads(json.dumps(manifest)))
    return contents | {MANIFEST: (json.dumps(manifest, indent=2) + "\n").encode()}


def manifest_digest(manifest: Mapping[str, Any]) -> str:
    """The checksum of the manifest itself, which reveals an edit."""
    return digest({key: value for key, value in manifest.items() if key != "digest"})


def face_risk(feature: Mapping[str, Any]) -> str | None:
    """The reason why an export leaves this feature out by default, or None."""
    if isinstance(shows_face := feature.get("shows_face"), bool):
        return "shows faces" if shows_face else None
    stage = feature["recipe"][-1].get("stage") if feature["recipe"] else None
    if stage in FACELESS_STAGES:
        return None
    return "shows faces" if stage in FACE_STAGES else "was made elsewhere and may show faces"


def dataset_counts(clips: Clips) -> dict[str, tuple[str, str]]:
    """For each dataset, its size and its labels in words. The clips are those that `identify` returned."""
    counts = {}
    for dataset in dict.fromkeys(clip["dataset"] for clip in clips):
        own = [clip for clip in clips if clip["dataset"] == dataset]
        labels = Counter(clip["label"] or "(no label)" for clip in own)
        counts[dataset] = (
            f"{len(own)} clips, {count_people(own)} subjects",
            ", ".join(f"{label} {count}" for label, count in labels.most_common()),
        )
    return counts


def shape_text(feature: Mapping[str, Any]) -> str:
    shape = " x ".join("T" if size is None else str(size) for size in feature["shape"]) or "one value"
    return f"{feature['rows']} rows of {shape}, {feature['dtype']}"


def step_text(step: Mapping[str, Any]) -> str:
    if step.get("stage") == "landmarks" and step.get("weights") == {}:  # so its method was never loaded
        return "landmarks: those that came with the dataset"
    settings = step.get("settings")
    if isinstance(settings, Mapping):
        settings = ", ".join(f"{key}={value}" for key, value in settings.items())
    return f"{step.get('stage')}: {settings or 'no settings'}"


def _readme(clips: Clips, features: Mapping[str, Any], config: str | None, left_out: Sequence[str]) -> Iterator[str]:
    used = identify([clip for clip in clips if clip["excluded"] is None])
    yield "# Micro-expression features\n"
    yield f"This is a bundle of mer-pipeline, format version {VERSION}. That package reads it with no extra."
    yield "In this folder, `mer-cache verify .` checks it, `mer-cache info .` describes it, and this reads it:\n"
    yield '```python\nfrom mer_cache import open_bundle\n\nbundle = open_bundle(".")'
    yield from (f'arrays = list(bundle["{name}"])  # in the order of bundle.clips' for name in list(features)[-1:])
    yield "```\n"
    yield f"The files are plain HDF5 and Parquet. Join each feature to `{CLIPS}` on `clip_id`, never on row order."
    yield "Rows whose `view` is not `main` are for training only."

    yield "\n## Clips\n\n| Dataset | Size | Labels |\n|---|---|---|"
    for dataset, (size, labels) in dataset_counts(used).items():
        yield f"| {_plain(dataset)} | {size} | {_plain(labels)} |"
    yield from (f"\n{_plain(line)}" for line in joins(used))
    repaired = sum(bool(clip["repaired"]) for clip in used)
    yield f"\nRepaired: {repaired}. Excluded: {len(clips) - len(used)}. `{CLIPS}` gives the reasons."
    if own := [name for clip in clips[:1] for name in clip if name not in CLIP_COLUMNS.names]:
        yield f"\nThe author added these columns: {', '.join(map(_plain, own))}. They may hold personal data."
    if any(clip["synthetic"] for clip in used):
        yield "\nThe bundle has synthetic clips. Scores on those clips are not recognition accuracy."

    yield "\n## Features\n\n| Feature | Contents | Units | Recipe |\n|---|---|---|---|"
    steps: dict[str, int] = {}
    for name, feature in features.items():
        recipe = [steps.setdefault(step_text(step), len(steps) + 1) for step in feature["recipe"] or []]
        cells = (shape_text(feature), feature["units"] or "", f"steps {', '.join(map(str, recipe))}" if recipe else "")
        yield f"| `{name}` | {' | '.join(map(_plain, cells))} |"
    if steps:
        yield ""
        yield from (f"{number}. {_plain(text)}" for text, number in steps.items())
        yield f"\n`{MANIFEST}` adds the hashes of the weights and code, and the libraries' versions."
    for name, feature in features.items():
        if risk := face_risk(feature):
            yield f"\n`{name}` {risk}. Check the datasets' licences before you pass it on."
    if left_out:
        yield f"\nLeft out of this copy: {', '.join(f'`{name}`' for name in left_out)}."

    real = [clip for clip in used if not clip["synthetic"]]
    papers = [paper for corpus in dict.fromkeys(clip["corpus"] for clip in real) for paper in CITATIONS.get(corpus, [])]
    papers += [OBJECTIVE_CLASSES] if any(clip["objective"] for clip in real) else []
    papers += [f"{_plain(clip['dataset'])}: ask its owner." for clip in real if clip["corpus"] not in CITATIONS]
    if papers:
        yield "\n## Cite\n"
        yield from (f"- {paper}" for paper in dict.fromkeys(papers))
    if config:
        yield f"\n## Rebuild\n\nCopy `{CONFIG}` to a working folder, point any paths in it at your own data, and run"
        yield f"`mer-prep run --configfile {CONFIG}`. `mer-cache diff` compares the result with this bundle."


def _sources(configs: Sequence[str]) -> Iterator[str]:
    if configs:
        yield "\n## Merged from\n\nEach config below made one of the bundles that were merged into this one."
        yield "It rebuilds that bundle only. `mer-cache merge` joins the parts again."
    for number, config in enumerate(configs, 1):
        yield f"\nConfig {number}:\n"
        yield from (f"    {line}" for line in config.splitlines())


def _plain(text: object) -> str:
    """Escape a user's text, so that Markdown shows it literally."""
    return re.sub(r"([\\`*_\[\]<>|&$~!#])", r"\\\1", " ".join(str(text).split()))
