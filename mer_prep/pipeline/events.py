"""Write the folder of a dataset's spotted events, and score them if its recordings are annotated."""

from pathlib import Path

from mer_cache._shared.errors import InputError
from mer_cache._shared.spreadsheet import csv_table
from mer_prep.spotting.comparison import Comparison, Scores
from mer_prep.spotting.results.outputs import summary, write_outputs
from mer_prep.spotting.results.stored import Row, read_found
from mer_prep.spotting.scoring import RULES, Interval, by_type


def write_events(
    dataset: str, recordings: list[Row], annotated: list[list[tuple[int, int, str]]], problems: list[str], output: str
) -> list[str]:
    """`annotated` has the onset, offset and type of each recording's true events. A problem fails the job."""
    if problems:
        raise InputError("\n".join(problems))
    spotted = [(recording, read_found(Path(recording["file"]))) for recording in recordings]
    write_outputs(spotted, Path(output))
    lines = summary(spotted)
    if any(annotated):
        true = [Interval(r["name"], *e) for r, events in zip(recordings, annotated, strict=True) for e in events]
        ours = [Interval(r["name"], e["onset"], e["offset"], e["type"]) for r, found in spotted for e in found.events]
        counts = {name: by_type(ours, true, rule) for name, rule in RULES.items()}
        rows = Comparison({dataset: Scores(len(recordings), counts, None)}, []).rows()
        Path(output, "scores.csv").write_text(csv_table(rows), "utf-8")
        for name, types in counts.items():
            lines.append(f"F1 by the {name} rule: " + ", ".join(f"{kind} {c.f1:.3f}" for kind, c in types.items()))
    return lines
