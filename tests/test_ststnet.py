"""STSTNet's fast path against torch's own layers."""

from copy import deepcopy

import pytest
import torch
from torch import nn

from mer_train.methods.ststnet import STSTNet
from mer_train.nn import fused_streams
from mer_train.nn.fused_streams import FEWEST, dropout_mask, run_streams


def plain(streams, pool, images):
    return pool(torch.cat([stream(images) for stream in streams], dim=1))


@pytest.fixture
def masks(monkeypatch):
    """The dropout masks that the fast path draws."""
    drawn = []
    monkeypatch.setattr(fused_streams, "dropout_mask", lambda *shape: drawn.append(dropout_mask(*shape)) or drawn[-1])
    torch.manual_seed(0)
    return drawn


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize(("count", "height", "width"), [(37, 28, 28), (64, 12, 17), (70, 4, 9), (32, 15, 11)])
def test_the_fast_path_has_the_outputs_gradients_and_statistics_of_the_layers(masks, count, height, width, ties):
    ours, images = STSTNet((height, width, 3), 3), torch.randn(count, 3, height, width)
    # Numbers on a grid make sums exact, so rounding decides no ReLU or pool. On a coarse one many are equal.
    steps = 1 if ties else 64
    images = (images * steps).round() / steps
    for convolution, _, norm, *_ in ours.streams:
        for values in (*convolution.parameters(), *norm.parameters()):
            values.data = (torch.randn_like(values) * steps).round() / steps
        norm.weight.data[:3] = torch.tensor([-1.5, 0, 0.7])
    ours.streams[2][0].bias.data[-1] = -100  # a filter that is never active
    theirs = deepcopy(ours).double()

    for _ in range(2):
        maps = run_streams(ours.streams, ours.pool, images)
        kept = torch.from_numpy(masks.pop())[..., :count].permute(3, 2, 0, 1)
        expected = torch.cat([stream[:-1](images.double()) for stream in theirs.streams], dim=1)
        expected = theirs.pool(expected[..., : kept.shape[2], : kept.shape[3]] * kept * 2)
        weights = torch.randn(maps.shape)
        (maps * weights).mean().backward()
        (expected * weights).mean().backward()
        torch.testing.assert_close(maps, expected.float(), rtol=1e-4, atol=1e-4)
    assert maps.shape == plain(deepcopy(ours.streams), ours.pool, images).shape
    found, wanted = ([[p.grad for p in n.streams.parameters()], n.state_dict()] for n in (ours, theirs))
    torch.testing.assert_close(found, wanted, rtol=1e-4, atol=1e-6, check_dtype=False)


def test_the_fast_dropout_keeps_half_and_follows_the_seed():
    torch.manual_seed(0)
    first, second = dropout_mask(4000, 64), dropout_mask(4000, 64)
    assert first.mean(axis=0) == pytest.approx(0.5, abs=0.04)
    assert (first == second).mean() == pytest.approx(0.5, abs=0.01)
    torch.manual_seed(0)
    assert (dropout_mask(4000, 64) == first).all()


def test_training_takes_the_fast_path_and_shows_divergence(masks):
    network, images = STSTNet((8, 8, 3), 3), torch.randn(FEWEST, 8, 8, 3)
    network.streams[1][0].weight.data[0] = torch.nan
    assert network(images).isnan().any()
    assert len(masks) == 1


class Doubled(nn.ReLU):
    def forward(self, maps):
        return 2 * maps.relu()


def put(position, layer):
    return lambda network: network.streams[1].__setitem__(position, layer)


EDITS = {
    "activation": put(1, nn.GELU()),
    "subclass": put(1, Doubled()),
    "kernel": put(0, nn.Conv2d(3, 5, 5, padding=2)),
    "padding": put(0, nn.Conv2d(3, 5, 3, padding=1, padding_mode="reflect")),
    "no bias": put(0, nn.Conv2d(3, 5, 3, padding=1, bias=False)),
    "momentum": put(2, nn.BatchNorm2d(5, momentum=None)),
    "max-pool": put(3, nn.MaxPool2d(3, padding=1, dilation=(1, 1), ceil_mode=True)),
    "dropout": put(4, nn.Dropout(0.2)),
    "one more layer": lambda network: network.streams[2].append(nn.Tanh()),
    "frozen norm": lambda network: network.streams[0][2].eval(),
    "evaluation": lambda network: network.eval(),
    "hook": lambda network: network.streams[0].register_forward_hook(lambda layer, given, maps: -maps),
    "forward": lambda network: setattr(network.streams[0][1], "forward", torch.tanh),
    "spectral norm": lambda network: nn.utils.parametrizations.spectral_norm(network.streams[0][0]),
    "pool": lambda network: setattr(network, "pool", nn.MaxPool2d(2)),
    "pool's stride": lambda network: setattr(network, "pool", nn.AvgPool2d(2, stride=1)),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_an_edited_network_is_computed_as_it_is_written(edit):
    torch.manual_seed(0)
    network, images, outputs = STSTNet((10, 10, 3), 3), torch.randn(FEWEST, 3, 10, 10), []
    edit(network)
    for function, copy in ((run_streams, deepcopy(network)), (plain, network)):
        torch.manual_seed(0)
        outputs.append(function(copy.streams, copy.pool, images))
    assert torch.equal(*outputs)


def test_a_layer_before_the_streams_gets_its_gradient():
    network, images = STSTNet((8, 8, 3), 3), torch.randn(FEWEST, 8, 8, 3, requires_grad=True)
    network(images).sum().backward()
    assert images.grad.any()
