"""The keys of an experiment."""

from typing import Any

from pydantic import Field

from mer_prep.config.section import Section


class Experiment(Section):
    bundle: str
    method: str
    feature: str
    task: str | None = None
    protocol: str = "loso"
    seeds: int = Field(1, ge=1)
    set: dict[str, Any] = {}
