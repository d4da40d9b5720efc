"""The loss and the probabilities that suit what is predicted: one class, or any number of action units."""

from torch import Tensor, nn

from mer_train.methods.base import Run


def classification_loss(logits: Tensor, labels: Tensor, run: Run, reduction: str = "mean") -> Tensor:
    functional = nn.functional
    loss = functional.binary_cross_entropy_with_logits if run.multilabel else functional.cross_entropy
    return loss(logits, labels, reduction=reduction)


def probabilities(logits: Tensor, run: Run) -> Tensor:
    return logits.sigmoid() if run.multilabel else logits.softmax(dim=1)
