"""How a config differs from the shipped one, for the record of a run."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from annealab.studies.config import at_budget, own_settings, shipped_settings

UNRECORDED = ("data_mirror", "recompute", "confirm")  # they cannot change a result, and a URL may hold a password


def flattened(values: Any, *path: str) -> Iterator[tuple[str, str]]:
    """Each value as text, under its dotted path of keys."""
    if isinstance(values, Mapping):
        for key, value in values.items():
            yield from flattened(value, *path, key)
    else:
        yield ".".join(path), "null" if values is None else str(values).replace("'", "")


def changes(overrides: Mapping[str, Any], budget: str) -> dict[str, Any]:
    """The settings that the user changed, and the arguments of `snakemake` that set them all."""
    own = {key: value for key, value in own_settings(overrides).items() if key not in UNRECORDED}
    shipped, chosen = (dict(flattened(at_budget(values, budget))) for values in (shipped_settings(), own))
    rows = [
        {"Setting": key, "Shipped": shipped.get(key, "–"), "This run": value}
        for key, value in chosen.items()
        if key and value != shipped.get(key)
    ]
    words = [f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in own.items()]
    return {"settings": rows, "arguments": shlex.join(["--config", *words]) if words else ""}
