"""Settings that several stages have."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from mer_cache._shared.errors import InputError
from mer_cache._shared.weights import Weights
from mer_prep.stages.base import Stage

Side = Annotated[int, Field(ge=32, le=1024)]
Grid = Annotated[tuple[Side, Side], BeforeValidator(lambda size: (size, size) if isinstance(size, int) else size)]
FrameCount = Annotated[int, Field(ge=2, le=200)]
# These values become the names of views, so they are rounded and duplicates are removed.
Factor = Annotated[float, Field(ge=0, le=100), AfterValidator(lambda factor: round(factor, 3))]
Fraction = Annotated[float, Field(ge=0.1, le=1), AfterValidator(lambda fraction: round(fraction, 3))]
Fractions = Annotated[list[Fraction], Field(max_length=16), AfterValidator(lambda given: sorted({*given} - {1})[::-1])]


class Magnifying(Stage):
    factor: Factor = 3.0
    training_factors: list[Factor] = Field([], max_length=32)

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        self.training_factors = sorted({*self.training_factors} - {self.factor})
        return self

    def factor_views(self) -> Sequence[str]:
        return [f"factor={factor:g}" for factor in self.training_factors]


class Learned(Stage):
    """A stage that may run a network, with published weights or the user's own."""

    checkpoint: str | None = None
    weights: Path | None = None

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.checkpoint and self.weights:
            raise InputError("`checkpoint` and `weights` both choose the weights. Keep one of them.")
        return self

    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in super().settings().items() if key not in ("checkpoint", "weights")}

    def own_weights(self, folder: Path) -> Weights | None:
        own = self.weights and self.weights.expanduser()
        return Weights(own if own.exists() else folder / own) if own else None
