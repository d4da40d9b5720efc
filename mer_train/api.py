"""Run an experiment from Python, without writing result files."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from sklearn.base import clone

from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_cache.read import Bundle
from mer_train.data.selection import select
from mer_train.experiment import evaluate_method
from mer_train.methods.custom import check_factory
from mer_train.request import Resources, check_request
from mer_train.storage.fold_cache import FoldCache
from mer_train.storage.results import Results


def cross_validate(
    bundle: str | Path | Bundle,
    method: Any,
    feature: str | Sequence[str],
    *,
    task: str | Mapping[Any, Any] | None = None,
    protocol: str = "loso",
    seeds: int = 1,
    settings: Mapping[str, Any] | None = None,
    search: Mapping[str, Any] | None = None,
    train: str | Sequence[str] = (),
    test: str | Sequence[str] = (),
    fold: str | None = None,
    device: str = "auto",
    workers: int = 1,
    scratch: str | Path | None = None,
    weights: str | Path = DEFAULT_FOLDER,
) -> Results:
    """Run the same experiment as `mer-train loso`, and return its results instead of writing them.

    Args:
        bundle: The folder of a bundle, or a bundle from `mer_cache.open_bundle`.
        method: The name of a method, such as "default" or "mine:Net"; a class or function that builds a model; or a
            scikit-learn estimator, which is cloned for each fold. A network gets a float32 batch of each feature, and
            returns N×classes logits. Images have their channels first, and a flow is N×3×28×28 by default.
        feature: The name of a feature in the bundle, or a list of names.
        task: The name of a task, such as "three" or "aus", or a map from labels to classes. With None, each label
            is a class.
        protocol: What each fold leaves out: one subject ("loso"), one video ("lovo") or one dataset ("lodo").
        seeds: The number of runs. They use the seeds 0 to `seeds` - 1, and the scores are their mean.
        settings: Settings of the method, such as {"epochs": 30, "rate": 1e-3}. `rate` is the learning rate, `decay`
            the weight decay, and `batch` the batch size.
        search: Values to choose from by nested cross-validation, such as {"rate": [1e-2, 1e-3], "epochs": "1..50"}.
        train: The datasets to train on. By default, these are all datasets that are not in `test`.
        test: The datasets to test on. By default, these are all datasets that are not in `train`.
        fold: The name of a single fold to run, such as the subject "s01". Use it for debugging.
        device: "auto", "cpu", "cuda" or "cuda:N". Only networks use a GPU.
        workers: The number of processes that train folds. With more than one, your model must be defined in a module
            and not in a notebook, and a script must make this call under `if __name__ == "__main__":`.
        scratch: The folder for the prepared inputs, by default the system's temporary folder. They are deleted
            afterwards. Unlike the command, this function does not keep finished folds.
        weights: The folder that holds pretrained weights, or into which they are downloaded.

    Returns:
        The `Results`, with the scores and each clip's prediction.

    Raises:
        ValueError: An argument is invalid, or the bundle cannot be used. The message says why.
    """
    name, factory = (method, None) if isinstance(method, str) else _own_model(method)
    request = check_request(name, feature, task, protocol, seeds, settings, search, train, test, fold, factory)
    path = bundle.path if isinstance(bundle, Bundle) else Path(bundle)
    if hasattr(method, "fit") and not hasattr(method, "state_dict"):  # an estimator does not use the GPU
        device = "cpu"
    resources, cache = Resources(device, workers, weights=Path(weights)), FoldCache(Path(scratch or gettempdir()))
    return evaluate_method(select(path, request), request, resources, cache)


def _own_model(method: Any) -> tuple[str, Callable[..., Any]]:
    named = method if hasattr(method, "__name__") else type(method)
    name = f"{named.__module__}:{named.__name__.strip('<>')}"
    if not isinstance(method, type) and hasattr(method, "get_params"):
        return name, _Clones(method)
    return name, check_factory(method)


class _Clones:
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __call__(self, **settings: Any) -> Any:
        return clone(self.estimator).set_params(**settings)
