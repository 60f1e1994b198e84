"""Reading the config: the shipped config.yaml, then one in the working folder, then the command line."""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal

from annealab.bpp import BPPS
from annealab.errors import AnnealabError
from annealab.project import ROOT
from annealab.settings import Distinct, Seeds
from annealab.studies.compression.presets import PRESETS, select_preset
from annealab.studies.compression.settings import (
    JUDGED,
    AuditSettings,
    ClaimsSettings,
    CompressionSettings,
    RecordingsSettings,
    TuningSettings,
    Values,
)
from annealab.studies.config_files import NAMES, merged, own_config, read_yaml
from annealab.studies.folder import PREVIOUS
from annealab.studies.run_settings import BUDGETS, Name, RunSettings
from annealab.studies.schedules.settings import SchedulesSettings, Split, is_own_table

SHIPPED = ROOT / "config.yaml"
MODULE_KEY = "is_module"  # in the overrides of a Snakemake module, which ignores the working directory's config.yaml
NULLS = ("null", "None")


class Config(RunSettings):
    images: str | None
    seeds: Seeds | None
    label: Name | None
    parts: Distinct[Literal["compression", "claims", "schedules", "tuning"]]
    recompute: bool
    confirm: bool
    compression: CompressionSettings
    methods: dict[Name, Values | None]
    recordings: RecordingsSettings | None
    audit: AuditSettings
    search: Values | None
    claims: ClaimsSettings
    tuning: TuningSettings
    schedules: SchedulesSettings


@cache
def shipped_settings() -> Mapping[str, Any]:
    """Parsing is slow, and a plan resolves the config at more than one budget."""
    return read_yaml(SHIPPED)


def _from_text(value: Any) -> Any:
    """Nested --config values arrive as text. Settings read plain numbers from that, but not null or 1e6."""
    if isinstance(value, list):
        return [_from_text(item) for item in value]
    if isinstance(value, str) and re.fullmatch(r"\d+(\.\d*)?[eE]\+?\d\d?", value):
        return float(value)
    return None if value in NULLS else value


def at_budget(values: Mapping[str, Any], budget: str) -> dict[str, Any]:
    """A mapping by budget stands for its value at this one. If it has none, its key is left out."""
    resolved: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping) and value and set(value) <= {*BUDGETS, "default"}:
            chosen = [value[name] for name in (budget, "default") if name in value]
            resolved |= at_budget({key: chosen[0]}, budget) if chosen else {}
        elif isinstance(value, Mapping):
            resolved[key] = at_budget(value, budget)
        else:
            resolved[key] = value if key in NAMES and value not in NULLS else _from_text(value)
    return resolved


def _changes(values: Mapping[str, Any], shipped: Mapping[str, Any]) -> dict[str, Any]:
    """So that an edited copy of the shipped file sets only what was edited."""
    changes = {key: value for key, value in values.items() if key not in shipped or value != shipped[key]}
    return {
        key: _changes(value, shipped[key])
        if isinstance(value, Mapping) and isinstance(shipped.get(key), Mapping)
        else value
        for key, value in changes.items()
    }


def _group(values: Any, *path: str) -> dict[str, Any]:
    """The mapping under a path of keys, less its nulls. It is empty if there is none."""
    for key in path:
        values = values.get(key) if isinstance(values, Mapping) else None
    return {key: value for key, value in values.items() if value is not None} if isinstance(values, Mapping) else {}


def _where_tuned(value: Any, guess: Any) -> Any:
    """`value` as a first guess, but for the rates at which `guess` leaves its setting alone."""
    values = value if isinstance(value, list) else [value] * len(BPPS)
    if not isinstance(guess, list) or len(values) != len(guess):
        return value
    return [None if old is None else new for new, old in zip(values, guess, strict=True)]


def _implied(chosen: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """What the user's general settings mean for the more specific ones."""
    methods = {name: _group(chosen, "methods", name) for name in _group(chosen, "methods")}
    long_methods = merged(
        {name: methods[name] for name in JUDGED if name in methods}, _group(chosen, "claims", "methods")
    )
    guesses = {
        runs: {
            name: {key: _where_tuned(value, tuned[key]) for key, value in _group(given, name).items() if key in tuned}
            for name, tuned in _group(defaults, "tuning", runs).items()
        }
        for runs, given in (("table", methods), ("claims", long_methods))
    }
    implied: dict[str, Any] = {"claims": {"methods": long_methods}, "tuning": guesses}
    if seeds := chosen.get("seeds", defaults["seeds"]):
        each = {"seeds": seeds}
        experiments = dict.fromkeys(_group(defaults, "schedules").keys() & {"iris", "images"}, each)
        implied = merged(implied, {"compression": each, "claims": each, "schedules": experiments})
    if is_own_table(_group(chosen, "schedules", "iris").get("data")):
        implied = merged(implied, {"schedules": {"iris": {"split": dict.fromkeys(Split.model_fields)}}})
    return implied | ({"parts": ["compression"]} if chosen.get("images", defaults["images"]) else {})


def get_preset(method: str, iterations: Any) -> Values:
    """Return the default settings of a published method for a run of so many iterations."""
    methods_by_budget = {budget: _group(at_budget(shipped_settings(), budget), "methods") for budget in BUDGETS}
    return select_preset(method, iterations, methods_by_budget)


def _select_presets(chosen: Mapping[str, Any], resolved: Mapping[str, Any]) -> dict[str, Any]:
    """Return a config layer with the settings that suit each long run, and each row whose length the user chose."""

    def select_for_group(methods: Mapping[str, Any], names: Iterable[str]) -> dict[str, Values]:
        entries = {name: _group(methods, name) for name in names if name in methods}
        return {
            name: get_preset(name, entry.get("iterations")) for name, entry in entries.items() if "trainer" not in entry
        }

    return {
        "methods": select_for_group(_group(chosen, "methods"), PRESETS),
        "claims": {"methods": select_for_group(_group(resolved, "claims", "methods"), JUDGED)},
    }


def _refuse_idle(chosen: Mapping[str, Any], config: Config) -> None:
    """A setting that another leaves without effect."""
    for group in (("claims", "methods"), ("tuning", "table"), ("tuning", "claims")):
        for name in _group(chosen, *group):
            if name in config.methods and config.methods[name] is None:
                raise AnnealabError(f"{'.'.join(group)}.{name} has no effect, since methods.{name} is null")
    if config.images and "data" in _group(chosen, "compression"):
        raise AnnealabError("compression.data has no effect, since images takes its place")


def _layers(overrides: Mapping[str, Any], folder: Path | None) -> list[Mapping[str, Any]]:
    if MODULE_KEY in overrides:
        return [{key: value for key, value in overrides.items() if key != MODULE_KEY}]
    if folder and (own := own_config(folder, SHIPPED)):
        return [_changes(read_yaml(own), shipped_settings()), overrides]
    return [overrides]


def own_settings(overrides: Mapping[str, Any]) -> dict[str, Any]:
    """All that the user set, in the working folder and on the command line."""
    return merged({}, *_layers(overrides, Path()))


def load_config(overrides: Mapping[str, Any], folder: Path | None = Path()) -> Config:
    """`folder` is where to look for the user's own config.yaml."""
    shipped, layers = shipped_settings(), _layers(overrides, folder)
    budget = next(layer["budget"] for layer in (*reversed(layers), shipped) if "budget" in layer)
    if budget not in BUDGETS:
        raise AnnealabError(f"budget: must be one of {', '.join(BUDGETS)} (got {budget!r})")
    defaults, chosen = at_budget(shipped, budget), merged({}, *(at_budget(layer, budget) for layer in layers))
    at_paper = _group(at_budget(shipped, "paper"), "methods")
    long_runs = {"claims": {"methods": {name: at_paper.get(name, {}) for name in JUDGED}}}
    long_changes = {"claims": defaults["claims"]}
    user_layers = (_implied(chosen, defaults), chosen)
    presets = _select_presets(chosen, merged(long_changes, *user_layers))
    values = merged(defaults, long_runs, presets, long_changes, *user_layers)
    config = Config.parse(values)
    if config.label in ("store", "reference") or str(config.label).endswith(PREVIOUS):
        raise AnnealabError(f"label: the folder results/{config.label} is taken")
    _refuse_idle(chosen, config)
    return config
