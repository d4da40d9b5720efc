"""What `mer-train loso --method default` costs on ten times as many clips and subjects as CASME II has."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.ndimage import gaussian_filter

from benchmarks.material import Material
from benchmarks.measuring import Table
from benchmarks.projects import cost
from mer_cache import write_bundle
from mer_cache._shared.action_units import UNITS

CLIPS, SUBJECTS = 2550, 260
# The frequencies of the classes, and further options.
CASES = {
    "3 unbalanced classes": ([0.57, 0.25, 0.18], []),
    "7 unbalanced classes": ([0.4, 0.25, 0.15, 0.1, 0.06, 0.03, 0.01], []),
    "100 classes": ([1 / 100] * 100, []),
    "12 action units": ([1 / 12] * 12, ["--task=aus"]),
}


def run(material: Material) -> None:
    table, random = Table(f"`default` on {CLIPS} clips of {SUBJECTS} subjects"), np.random.default_rng(material.seed)
    sizes = 1 + random.multinomial(CLIPS - SUBJECTS, random.dirichlet(np.full(SUBJECTS, 2)))
    subjects = np.repeat(np.arange(SUBJECTS), sizes)

    def fields(count: int) -> np.ndarray:
        return gaussian_filter(random.standard_normal((count, 28, 28, 2), np.float32), 3, axes=(1, 2))

    for case, (frequencies, options) in CASES.items():
        labels = random.choice(len(frequencies), CLIPS, p=frequencies)
        # Clips of one class, and of one subject, are alike. On plain noise the solver would need fewer steps.
        flows = fields(len(frequencies))[labels] + fields(SUBJECTS)[subjects] + fields(CLIPS)
        clips = [
            {"dataset": "d", "subject": subject, "clip": clip, "label": label, "aus": str(UNITS[label % len(UNITS)])}
            for clip, (subject, label) in enumerate(zip(subjects, labels, strict=True))
        ]
        with TemporaryDirectory() as name:
            write_bundle(Path(name) / "b", clips, {"flow": flows})
            words = ["loso", "b", "--method=default", "--feature=flow", "--out=out", "--workers=1", *options]
            table.add(case, cost(Path(name), "-c", "from mer_train.cli import main; main()", *words))
    table.show()
