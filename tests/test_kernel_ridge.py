"""Many training sets on one kernel, against scikit-learn's regression on each of them."""

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.class_weight import compute_sample_weight

from mer_cache._shared.errors import InputError
from mer_train.methods import kernel_ridge
from mer_train.methods.kernel_ridge import Problem, class_scores, flag_weights
from mer_train.methods.thresholds import f1_threshold

SAMPLES, PEOPLE, CLASSES, RIDGE = 120, 30, 4, 0.3
RANDOM = np.random.default_rng(0)
KERNEL = rbf_kernel(RANDOM.normal(size=(SAMPLES, 5))).astype(np.float32)
GROUPS = RANDOM.permutation(np.r_[np.arange(PEOPLE), RANDOM.integers(0, PEOPLE, SAMPLES - PEOPLE)])
LABELS = RANDOM.choice(CLASSES - 1, SAMPLES, p=[0.8, 0.15, 0.05])
LABELS[GROUPS == 7] = CLASSES - 1
FLAGS = RANDOM.random((SAMPLES, 4)) < [0, 0.1, 0.5, 1]

# By protocol, each problem's masks of left-out and of tested samples.
PEOPLE_MASKS = np.arange(PEOPLE)[:, None] == GROUPS
PROTOCOLS = {
    "person": [(mask, mask) for mask in PEOPLE_MASKS],
    "sample": [(mask, mask) for mask in np.eye(SAMPLES, dtype=bool)[:40]],
    "nested": [
        (mask | inner, inner & ~mask) for mask in PEOPLE_MASKS[:6] for inner in np.arange(3)[:, None] == GROUPS % 3
    ],
}


@pytest.fixture(autouse=True, params=["alone", "shared"])
def sharing(request, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "FEW_SAMPLES", SAMPLES if request.param == "alone" else 0)
    return request.param


def problems_of(protocol, labels):
    return [
        Problem(np.flatnonzero(~out), labels[~out], GROUPS[~out], np.flatnonzero(tested))
        for out, tested in PROTOCOLS[protocol]
    ]


def reference(train, targets, test, weights=None):
    kernel = KERNEL.astype(float) + 1
    model = KernelRidge(RIDGE, kernel="precomputed").fit(kernel[np.ix_(train, train)], targets.astype(float), weights)
    return model.predict(kernel[np.ix_(test, train)])


def flag_results(problems):
    return {number: fitted for number, *fitted in flag_weights(KERNEL, problems, RIDGE)}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_class_scores_are_those_of_a_balanced_regression_on_each_training_set(protocol, sharing):
    problems = problems_of(protocol, LABELS)
    assert (len(kernel_ridge._batches(problems, SAMPLES)) < len(problems) / 3) == (sharing == "shared")
    for (train, labels, _, test), found in zip(problems, class_scores(KERNEL, problems, CLASSES, RIDGE), strict=True):
        expected = reference(train, np.eye(CLASSES)[labels], test, compute_sample_weight("balanced", labels))
        np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_flags_are_scored_as_by_a_regression_without_their_group(protocol):
    problems = problems_of(protocol, FLAGS)
    results = flag_results(problems)
    for number, (train, flags, groups, test) in enumerate(problems):
        weights, left_out = results[number]
        found = kernel_ridge.scores(KERNEL[np.ix_(test, train)], weights)
        np.testing.assert_allclose(found, reference(train, flags, test), atol=1e-9)
        own = groups == groups[number]
        np.testing.assert_allclose(left_out[own], reference(train[~own], flags[~own], train[own]), atol=1e-9)


@pytest.mark.parametrize("person", [0, 13, 29])
def test_left_out_labels_change_no_bit(person):
    own = PEOPLE_MASKS[person]
    before, after = (
        class_scores(KERNEL, problems_of("person", labels), CLASSES, RIDGE)
        for labels in (LABELS, np.where(own, 2, LABELS))
    )
    assert [np.array_equal(*pair) for pair in zip(before, after, strict=True)] == list(np.arange(PEOPLE) == person)
    before, after = (flag_results(problems_of("person", flags)) for flags in (FLAGS, FLAGS ^ own[:, None]))
    assert [np.array_equal(before[number], after[number]) for number in range(PEOPLE)] == list(
        np.arange(PEOPLE) == person
    )


def test_a_ridge_too_small_for_equal_samples_is_refused():
    with pytest.raises(InputError, match="Set a larger one"):
        class_scores(np.ones_like(KERNEL), problems_of("person", LABELS), CLASSES, 1e-30)


@pytest.mark.parametrize("share", [0.05, 0.5])
def test_a_threshold_comes_near_the_best_f1(share):
    random = np.random.default_rng(0)
    flags = random.random(3000) < share
    scores = random.normal(0.4 * flags + share / 2, 0.15)
    best = max(f1_score(flags, scores >= threshold) for threshold in np.linspace(0.1, 0.7, 13))
    assert f1_score(flags, scores >= f1_threshold(scores, flags)) > best - 0.02
