"""The base of all settings that people type: unknown keys are errors, and errors fit on a line."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from auditor.core.errors import InputError


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: Mapping[str, object] | object, source: object) -> Self:
        """Validate `values`, or raise an `InputError` that names `source` and the first bad key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = "unknown setting" if problem["type"] == "extra_forbidden" else problem["msg"]
            parts = [str(source), ".".join(map(str, problem["loc"])), cause.removeprefix("Value error, ")]
            raise InputError(": ".join(filter(None, parts))) from error
