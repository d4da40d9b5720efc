"""A user's model with several inputs and its own way of training, mostly through `cross_validate`."""

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from experiments import LABELS, bundle, clip_rows, flows, loso, options, train
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import nn
from torch.nn.functional import cross_entropy

from mer_cache import FeatureRows, Row, open_bundle, write_bundle
from mer_cache._shared.errors import InputError
from mer_train import cross_validate

FOUR = [0, 1, 2, 3, 1, 2, 3, 0, 1, 2, 3, 0] * 2


def halves(path, labels=FOUR):
    """Neither feature tells the four classes apart by itself."""
    points = np.random.default_rng(1).normal(0, 0.1, (len(FOUR), 5, 2)) + np.array(FOUR)[:, None, None] // 2
    return write_bundle(path, clip_rows(labels), {"flow": flows(np.array(FOUR) % 2), "points": points})


class Both(nn.Module):
    def __init__(self, shapes, classes):
        super().__init__()
        assert shapes == [(3, 4, 4), (5, 2)]
        self.linear = nn.Linear(58, classes)

    def forward(self, flow, points):
        return self.linear(torch.cat([flow.flatten(1), points.flatten(1)], dim=1))


@pytest.mark.parametrize(
    ("method", "settings"), [("svm", {}), (SVC(kernel="linear"), {"size": 4}), (Both, {"size": 4, "rate": 0.03})]
)
def test_several_inputs_are_all_used_and_do_not_leak(tmp_path, method, settings):
    before = cross_validate(halves(tmp_path / "b"), method, ["flow", "points"], settings=settings)
    assert before.scores["uf1"] > 0.9
    after = cross_validate(halves(tmp_path / "b", [3] * 6 + FOUR[6:]), method, "flow,points", settings=settings)
    assert before.predictions.drop_columns("label").slice(0, 6) == after.predictions.drop_columns("label").slice(0, 6)


def test_several_features_on_the_command_line_and_in_a_saved_model(tmp_path, capsys):
    path = halves(tmp_path / "b")
    assert loso(path, "svm", feature="points")[0]["uf1"] < 0.7
    metrics, table = loso(path, "svm", "--feature=points", feature="flow")
    assert (metrics["feature"], metrics["uf1"]) == ("flow,points", 1)
    assert table == cross_validate(open_bundle(path), "svm", "flow,points").predictions
    train("fit", path, *options("svm", feature="flow,points"), "--out", tmp_path / "model.npz")
    predict = ["predict", tmp_path / "model.npz", path, "--out", tmp_path / "predicted"]
    train(*predict)
    assert pq.read_table(tmp_path / "predicted/predictions.parquet")["predicted"] == table["label"]
    for names, message in (("points,flow", "its shape is"), ("flow", "one name for each")):
        with pytest.raises(SystemExit, match=message):
            train(*predict, "--feature", names)
    with pytest.raises(SystemExit, match="ststnet accepts only one feature, but was given flow and points"):
        loso(path, "ststnet", feature="flow,points")


def test_a_view_is_paired_with_the_other_features_nearest(tmp_path):
    ids, seen = [f"d/{i // 6}/c{i:03}" for i in range(18)], []

    def feature(**views):
        return FeatureRows([Row(clip, [value], view) for view, value in views.items() for clip in ids])

    first, second = {"main": 0.0, "factor=2": 1.0, "factor=2,terminal=offset": 2.0}, {"main": 0.0, "factor=2": 1.0}
    path = write_bundle(tmp_path / "b", clip_rows(LABELS), {"a": feature(**second), "b": feature(**first)})

    class Spy(SVC):
        def fit(self, x, y):
            seen.append(x)
            return super().fit(x, y)

    cross_validate(path, Spy, "a,b", fold="0")
    ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in seen[0].T])
    assert (len(ranks), np.unique(ranks, axis=0).tolist()) == (36, [[0, 0], [1, 1], [1, 2]])


def test_a_network_trains_by_its_own_methods_as_a_plain_loop_would(tmp_path):
    values = np.random.default_rng(0).normal(3, 2, (18, 5)).astype(np.float32)

    class Mine(nn.Module):
        def __init__(self, classes):
            super().__init__()
            self.head, self.side = nn.Linear(5, classes), nn.Linear(5, 1)

        def forward(self, x):
            return {"logits": self.head(x), "side": self.side(x)}

        def augment(self, x, labels):
            return x * 2, (labels + 1) % 3

        def loss(self, outputs, labels, groups, units, epoch):
            side = outputs["side"][:, 0] - groups - units[:, 2]
            return (1 + epoch) * cross_entropy(outputs["logits"], labels) + side.square().mean()

        def optimizer(self, rate):
            return torch.optim.SGD(self.parameters(), rate, momentum=0.5)

        def schedule(self, optimizer, steps):
            return torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0.1, steps)

    path = bundle(tmp_path / "b", LABELS, values, aus=["4", "12"] * 9)
    results = cross_validate(path, Mine, "x", settings={"epochs": 4, "rate": 0.02}, fold="d/2")

    torch.manual_seed(0)
    network, (x, new) = Mine(3), torch.from_numpy(values).split(12)
    mean, deviation, losses = x.mean(dim=0), x.std(dim=0, correction=0), []
    scheduler = network.schedule(optimizer := network.optimizer(0.02), 4)
    units, groups = torch.tensor([1.0, 0] * 6)[:, None].expand(12, 12), torch.arange(12) // 6
    for epoch in range(4):
        optimizer.zero_grad()
        inputs, labels = network.augment(x, torch.tensor(LABELS[:12]))
        losses.append(network.loss(network((inputs - mean) / deviation), labels, groups, units, epoch))
        losses[-1].backward()
        optimizer.step()
        scheduler.step()
    expected = network((new - mean) / deviation)["logits"].softmax(dim=1).detach()
    np.testing.assert_allclose(results.predictions["p_1"], expected[:, 1], atol=1e-5)
    np.testing.assert_allclose(results.curves["loss"], torch.stack(losses).detach(), rtol=1e-5)


@pytest.mark.parametrize("wrap", [lambda search: search, lambda search: make_pipeline(StandardScaler(), search)])
def test_group_k_fold_inside_an_estimator_splits_by_subject(tmp_path, wrap):
    given = []

    class Spy(GroupKFold):
        def split(self, x, y=None, groups=None):
            given.append(groups.tolist())
            return super().split(x, y, groups)

    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    results = cross_validate(path, wrap(GridSearchCV(SVC(), {"C": [1, 10]}, cv=Spy(2))), "x")
    assert results.scores["uf1"] > 0.9
    assert given == [[a] * 6 + [b] * 6 for a, b in ((1, 2), (0, 2), (0, 1))]


def test_an_estimator_gets_only_the_training_clips_and_their_groups(tmp_path):
    seen = []

    class Mine:
        def __init__(self, **settings):
            self.settings = settings

        def fit(self, x, y, groups):
            seen.append((len(x), set(groups), self.settings))

        def predict(self, x):
            return np.zeros(len(x), int)

    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    cross_validate(path, Mine, "x", settings={"epochs": 7, "size": 4}, fold="1")
    assert seen == [(12, {0, 2}, {"epochs": 7})]
    assert cross_validate(path, AdaBoostClassifier(n_estimators=3), "x", settings={"size": 4}).scores["uf1"] > 0.5


def test_a_network_with_a_method_named_fit_gets_the_device_that_was_asked_for(tmp_path):
    class Mine(nn.Flatten):
        def fit(self):
            raise NotImplementedError

    with pytest.raises(InputError, match="torch finds"):
        cross_validate(bundle(tmp_path / "b", LABELS, flows(LABELS)), Mine, "x", device="cuda:99")


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"forward": lambda self, x: None}, "`forward` of .*Mine returned NoneType. Return a tensor of logits"),
        ({"forward": lambda self, x: x[:, :2]}, r"returned shape \(2, 2\) .* must have shape \(2, 3\).*--task"),
        ({"loss": lambda self, out, y: cross_entropy(out, y, reduction="none")}, "a tensor with one value"),
        ({"loss": lambda self, out, y, weights: 0}, "`loss` .* 'weights'.* inputs, groups, units, epoch"),
        ({"optimizer": lambda self: None}, "must return a torch optimiser, not NoneType"),
        ({"optimizer": lambda self, lr: None}, "`optimizer` .* 'lr'.* these arguments: rate"),
        ({"schedule": lambda self: None}, "`schedule` .* It gets 1 positional argument,"),
        ({"augment": lambda self, x: (x, x)}, "must return as many tensors as it gets"),
    ],
)
def test_a_mistake_in_a_networks_method_says_what_to_do(tmp_path, methods, message):
    mine, values = type("Mine", (nn.Linear,), methods), np.random.default_rng(0).normal(size=(18, 5))
    with pytest.raises(InputError, match=message):
        cross_validate(
            bundle(tmp_path / "b", LABELS, values), mine, "x", settings={"in_features": 5, "out_features": 3}
        )


def test_a_built_network_is_refused_and_nothing_is_left_behind(tmp_path):
    path = bundle(tmp_path / "b", LABELS, flows(LABELS))
    with pytest.raises(InputError, match="each fold needs a new model, so give the class Linear"):
        cross_validate(path, nn.Linear(2, 3), "x")
    cross_validate(path, "svm", "x", scratch=tmp_path / "scratch")
    assert not list((tmp_path / "scratch").iterdir())
