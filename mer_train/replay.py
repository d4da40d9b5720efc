"""A training step as a CUDA graph. A small network spends most of a step launching its kernels one by one."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

Step = Callable[[Tensor, Tensor], Tensor]

WARM_UP = 2  # steps, in which the libraries choose their kernels and the optimiser makes its state


def replayed(step: Step, optimizer: torch.optim.Optimizer) -> Step:
    """`step` must run the same kernels for every batch of one size, at a constant rate, and never wait for them."""
    taken: Counter[int] = Counter()
    graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor, Tensor]] = {}

    def record(inputs: Tensor, labels: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, Tensor, Tensor]:
        graph, groups = torch.cuda.CUDAGraph(), optimizer.param_groups
        optimizer.param_groups = [group | {"capturable": True} for group in groups]
        with torch.cuda.graph(graph):
            loss = step(inputs, labels)
        optimizer.param_groups = groups
        return graph, inputs, labels, loss

    def replay(inputs: Tensor, labels: Tensor) -> Tensor:
        size = len(labels)
        taken[size] += 1
        if taken[size] <= WARM_UP:
            return step(inputs, labels)
        if size not in graphs:
            graphs[size] = record(inputs.clone(), labels.clone())
        graph, recorded_inputs, recorded_labels, loss = graphs[size]
        recorded_inputs.copy_(inputs)
        recorded_labels.copy_(labels)
        graph.replay()
        return loss

    return replay
