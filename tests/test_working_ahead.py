"""One process does several subjects' jobs, and nobody can tell from the results."""

import json
import os
from pathlib import Path

import pytest

from mer_prep.pipeline import ahead
from mer_prep.pipeline.job import Job

CALLS = []


def copy(source, output):
    CALLS.append(source)
    text = Path(source).read_text() if source.startswith("results") else source
    if text == "crash":
        raise ZeroDivisionError
    Path(output).write_text(text)
    return ["a clip's problem"] if text == "bad" else []


def planned(name, source, inputs=(), kind="k"):
    output = Path("results", name)
    job = Job(output, name, f"{__name__}:copy", {"source": str(source), "output": str(output)}, list(inputs), kind=kind)
    job.write_order()
    return job


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ahead, "LIGHT_SECONDS", 3600)
    CALLS.clear()


def test_each_is_computed_once_and_appears_only_with_its_own_job():
    first, second, other = jobs = [planned("a", "1"), planned("b", "2"), planned("c", "3", kind="other")]
    ahead.offer(jobs)
    ahead.run_with_siblings(first)
    assert CALLS == ["1", "2"]
    assert not second.output.exists()
    ahead.run_with_siblings(second)
    ahead.run_with_siblings(other)
    assert CALLS == ["1", "2", "3"]
    assert [job.is_current() and job.output.read_text() for job in jobs] == CALLS


def test_a_fault_is_left_to_the_job_that_it_belongs_to():
    first, bad, crash = jobs = [planned("a", "1"), planned("b", "bad"), planned("c", "crash")]
    ahead.offer(jobs)
    ahead.run_with_siblings(first)
    assert (first.is_current(), first.problems()) == (True, [])
    ahead.run_with_siblings(bad)
    assert bad.problems() == ["a clip's problem"]
    with pytest.raises(ZeroDivisionError):
        ahead.run_with_siblings(crash)


def test_no_result_is_made_of_an_outdated_input_or_kept_past_a_new_one():
    stale, forced = planned("stale", "old", kind=""), planned("forced", "old", kind="")
    forced.run()
    stale.output.write_text("old")
    jobs = [planned("a", "1"), planned("b", stale.output, [stale]), planned("c", forced.output, [forced])]
    ahead.offer(jobs)
    ahead.run_with_siblings(jobs[0])
    assert CALLS == ["old", "1", "results/forced"]
    for parent, job in zip((stale, forced), jobs[1:], strict=True):
        parent.arguments["source"] = "new"
        parent.run()
        os.utime(parent.output, (0, 0))  # however coarse the clock
        ahead.run_with_siblings(job)
        assert job.output.read_text() == "new"


def test_a_job_that_is_running_or_has_a_new_order_is_left_alone():
    first, running, changed = jobs = [planned("a", "1"), planned("b", "2"), planned("c", "3")]
    ahead.offer(jobs)
    changed.order.write_text(json.dumps(json.loads(changed.order.read_text()) | {"kind": "new code"}))
    with running.locked():
        ahead.run_with_siblings(first)
    assert CALLS == ["1"]
