"""The base of every group of settings, and the one-line error for a bad value."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from annealab.errors import AnnealabError

T = TypeVar("T")


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("each value may be listed once")
    return values


Distinct = Annotated[list[T], Field(min_length=1), AfterValidator(_distinct)]
Seeds = Distinct[Annotated[int, Field(ge=0, lt=2**32)]]


class Settings(BaseModel):
    """Refuses unknown keys, infinities and NaN, and reads numbers that arrive as text."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key, value in values.items() if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                guess = "".join(f" (did you mean {g}?)" for g in get_close_matches(str(key), cls.model_fields, 1))
                raise ValueError(f"unknown key {key}{guess}; allowed: {', '.join(cls.model_fields)}")
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"{key} is not a switch, so it cannot be {str(value).lower()}")
        return values

    @classmethod
    def parse(cls, values: Any, *where: str) -> Self:
        """`where` is the path of keys that leads to `values`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, (*where, *first["loc"]))) or "settings"
            given = "" if isinstance(first["input"], Mapping) else f" (got {first['input']!r})"
            raise AnnealabError(f"{key}: {first['msg'].removeprefix('Value error, ')}{given}") from None
