"""An experiment from Python, with nothing written."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from sklearn.base import clone

from mer_cache._shared.errors import InputError
from mer_cache._shared.weights import DEFAULT_FOLDER
from mer_cache.read import Bundle
from mer_train.data.selection import select
from mer_train.experiment import evaluate_method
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
    """Run an experiment as `mer-train loso` does, and return its `scores` and `predictions`.

    `method` is a name, a class or function that builds a model, or a scikit-learn estimator to be cloned for each
    fold. `settings` are those of `--set`, and the other arguments are the command's options.
    """
    name, factory = (method, None) if isinstance(method, str) else _own_model(method)
    request = check_request(name, feature, task, protocol, seeds, settings, search, train, test, fold, factory)
    path = bundle.path if isinstance(bundle, Bundle) else Path(bundle)
    resources, cache = Resources(device, workers, weights=Path(weights)), FoldCache(Path(scratch or gettempdir()))
    return evaluate_method(select(path, request), request, resources, cache)


def _own_model(method: Any) -> tuple[str, Callable[..., Any]]:
    named = method if hasattr(method, "__name__") else type(method)
    name = f"{named.__module__}:{named.__name__.strip('<>')}"
    if not isinstance(method, type) and hasattr(method, "get_params"):
        return name, _Clones(method)
    if not callable(method) or (not isinstance(method, type) and hasattr(method, "state_dict")):
        raise InputError(
            f"each fold needs a new model, so give the class {named.__name__}, or a function that builds one."
        )
    return name, method


class _Clones:
    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def __call__(self, **settings: Any) -> Any:
        return clone(self.estimator).set_params(**settings)
