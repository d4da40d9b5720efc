"""The base classes and the types for a method's class `Settings`.

The class is also read without the rest of its file, so it may use only names from here, `typing` and `pydantic`.
"""

from typing import Annotated

from pydantic import ConfigDict, Field

from mer_cache._shared.section import Section

Count = Annotated[int, Field(ge=1)]
CountOrZero = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
PositiveOrZero = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(gt=0, le=1)]
NormBatch = Annotated[int, Field(ge=2)]  # batch norm needs two samples


class MethodSettings(Section):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    views: str = "all"


class NetworkSettings(MethodSettings):
    """`rate` is the learning rate, and `batch` the batch size."""

    epochs: Count
    rate: Positive
    batch: Count
