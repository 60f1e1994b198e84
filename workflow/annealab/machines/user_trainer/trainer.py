"""A trainer that is a user's file with `minimise(objective, start, rng, **settings)`: its traits and its settings."""

import ast
import inspect
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, JsonValue, model_validator

from annealab import own_files
from annealab.errors import AnnealabError
from annealab.files import json_digest
from annealab.machines.trainer import Cost, Trainer, TrainerSettings, Traits, load_trainer
from annealab.machines.user_trainer.launcher import Worker
from annealab.store.dependencies import OUTPUT, Dependencies, get_package_versions, is_current

COST = Cost(core=130, launch=10_000)  # an estimate. On a GPU the RBMs run one at a time, and each call is a launch.


@dataclass(frozen=True, kw_only=True)
class UserTrainer(Traits):
    file: Path
    source: Mapping[
        str, Any
    ]  # "code", a hash of the modules that importing the file runs, and the packages' "versions"


_inspected: dict[Path, tuple[UserTrainer, Dependencies]] = {}


def find_trainer(
    name: str, directories: Sequence[str], planned_source: Mapping[str, Any] | None = None
) -> Trainer | UserTrainer:
    """Return the built-in trainer `name` or, if that ends in .py, the file in the first of `directories` that has it.

    A job passes the `source` that the file had when the run was planned, under which its result will be stored.
    """
    if not name.endswith(".py"):
        return load_trainer(name)
    trainer = _inspect_file(own_files.find(name, directories))
    if planned_source and planned_source["code"] != trainer.source["code"]:
        raise AnnealabError(f"{trainer.file} has changed since this run began; start it again")
    return trainer


def _inspect_file(file: Path) -> UserTrainer:
    """Import `file` in a worker, unless that was done before and nothing that it read has changed."""
    if file in _inspected and is_current(_inspected[file][1]):
        return _inspected[file][0]
    with Worker(file) as worker:
        signature, dependencies = worker.signature, worker.dependencies
    modules = {name: state for name, state in dependencies.items() if name.startswith("module:")}
    source = {"code": json_digest(modules), "versions": get_package_versions(dependencies)}
    takes_iterations = any(
        parameter.name == "iterations" or parameter.kind == parameter.VAR_KEYWORD
        for parameter in signature.parameters.values()
    )
    trainer = UserTrainer(
        Settings=_create_settings_class(signature, takes_iterations),
        scheduled=takes_iterations,
        cost=COST,
        module=f"{__package__}.training",
        defaults={"iterations": 10_000},
        file=file,
        source=source,
    )
    _inspected[file] = trainer, {name: state for name, state in dependencies.items() if state != OUTPUT}
    return trainer


def _create_settings_class(signature: inspect.Signature, takes_iterations: bool) -> type[TrainerSettings]:
    class Settings(TrainerSettings):
        model_config = ConfigDict(extra="allow")
        __pydantic_extra__: dict[str, JsonValue] = Field(init=False)

        @model_validator(mode="before")
        @classmethod
        def _known_keys(cls, values: Mapping[str, Any]) -> Any:
            user_values = {
                key: _parse_setting(key, values[key], signature) for key in values if key not in cls.model_fields
            }
            try:
                signature.bind(*range(3), **user_values, **{"iterations": 1} if takes_iterations else {})
            except TypeError as error:
                raise ValueError(f"minimise{signature}: {error}") from None
            return {**values, **user_values}

    return Settings


def _parse_setting(key: str, value: Any, signature: inspect.Signature) -> Any:
    """Nested --config values arrive as text. A parameter that is annotated `str` or `int` gets just that."""
    if not str(key).isidentifier():
        raise ValueError(f"{key!r} cannot be the name of a setting")
    annotation = getattr(signature.parameters.get(key), "annotation", None)
    if isinstance(value, str) and annotation != "str":
        with suppress(ValueError, SyntaxError):
            literal = ast.literal_eval(value.capitalize())
            value = literal if isinstance(literal, int | float) else value
    if isinstance(value, float) and annotation == "int":
        if not value.is_integer():
            raise ValueError(f"{key} must be a whole number (got {value})")
        return int(value)
    return value
