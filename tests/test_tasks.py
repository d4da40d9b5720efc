"""Tasks. Those of CASME II, SAMM and MEGC2019 are counted on their real sheets in test_downloads.py."""

from collections import Counter

import pytest
import trees

from mer_cache._shared.errors import InputError
from mer_prep.datasets.readers import read_dataset
from mer_train.data.tasks import assign_classes


@pytest.mark.parametrize(
    ("reader", "variant", "task", "counts"),
    [
        ("casme2", "20140508", "objective", {"I": 25, "II": 15, "III": 99, "IV": 26, "V": 20}),
        ("casme_sq", "selectedpic", "four", {"negative": 21, "positive": 8, "surprise": 9, "others": 19}),
        ("casme3", "clips", "four", {"negative": 457, "positive": 55, "surprise": 187, "others": 161}),
        ("mmew", False, "three", {"negative": 109, "positive": 36, "surprise": 89}),
    ],
)
def test_classes_of_the_real_sheets(shared, tmp_path, reader, variant, task, counts):
    getattr(trees, reader)(tmp_path, shared / "sheets", variant)
    rows = [clip.row() for clip in read_dataset("renamed", reader, tmp_path)]
    assert Counter(assign_classes(rows, task).values()) == counts


@pytest.mark.parametrize(
    ("task", "message"),
    [("objective", "no objective classes"), ("megc2019", r"this bundle has \[1, 0, 0\]"), ("megc2019-part", "88")],
)
def test_a_task_refuses_a_bundle_that_lacks_its_clips(task, message):
    clip = {"clip_id": "a/1/c", "dataset": "a", "corpus": "casme2", "subject": "1", "clip": "c", "label": "disgust"}
    with pytest.raises(InputError, match=message):
        assign_classes([clip], task)
