"""Settings as a pydantic model, whose faults are told in one line."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from mer_cache._shared.errors import InputError, suggest

AFFECTS_RESULTS = False


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as failure:
            # A misspelt key also makes the right one missing, and is the better thing to report.
            error = min(failure.errors(), key=lambda e: e["type"] != "extra_forbidden")
            key = ".".join(str(part) for part in (where, *error["loc"]) if part != "")
            if error["type"] == "extra_forbidden":
                keys = [field.alias or name for name, field in cls.model_fields.items()]
                raise InputError(f"{key}: unknown key. {suggest(error['loc'][-1], keys)}") from None
            if error["type"] == "missing":
                raise InputError(f"{key}: this key is missing. Add it.") from None
            if error["type"] == "value_error":
                raise InputError(f"{key}: {error['ctx']['error']}") from None
            wanted = "Input should be keys and values" if error["type"] == "model_type" else error["msg"]
            raise InputError(f"{key}: {error['input']!r} is invalid. {wanted}.") from None
