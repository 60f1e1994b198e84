"""What the target `tune` searches."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from annealab.bpp import BENEATH, BPPS, at_bpp
from annealab.errors import AnnealabError
from annealab.studies.compression.methods import Method, require_known
from annealab.studies.compression.settings import JUDGED, READING, READINGS_BPP, Values
from annealab.studies.config import Config

UNTUNED_ITERATIONS = 500_000  # at most, for a lower layer that only bears the upper one
DEFINING = ("trainer", "units", "batch", "iterations")  # a reading's other settings are guesses


class Search(NamedTuple):
    method: Method  # with the first guesses
    keys: Mapping[float, list[str]]  # of the settings that are tuned, by rate
    trials: int  # at each rate that has such keys

    @classmethod
    def of(cls, name: str, method: Method, guesses: Values, trials: int, group: str) -> Search:
        """A guess of null leaves that setting alone at that rate."""
        given = {
            bpp: {key: value for key, value in at_bpp(guesses, bpp, group, name).items() if value is not None}
            for bpp in BPPS
        }
        settings = {}
        for bpp in BPPS:
            values = method.settings[bpp]
            changes = given[bpp] or {"iterations": min(values["iterations"], UNTUNED_ITERATIONS)}
            settings[bpp] = method.traits.Settings.parse(values | changes, group, name).model_dump()
            if wrong := [key for key in given[bpp] if type(settings[bpp][key]) not in (int, float)]:
                raise AnnealabError(f"{group}.{name}.{wrong[0]}: only a number can be tuned")
        return cls(method._replace(settings=settings), {bpp: list(given[bpp]) for bpp in BPPS}, trials)

    def stage_settings(self) -> Values:
        settings = self.method.settings
        starts = [{key: settings[bpp][key] for key in self.keys[bpp]} for bpp in BPPS]
        fixed = [{key: value for key, value in settings[bpp].items() if key not in self.keys[bpp]} for bpp in BPPS]
        if not any(self.keys[bpp] for bpp in BENEATH):  # then a rate that is not tuned is not trained
            fixed = [values if start else {} for values, start in zip(fixed, starts, strict=True)]
        return self.method.identity() | {"fixed": fixed, "starts": starts, "trials": self.trials}


def searches(
    config: Config, table: Mapping[str, Method], long: Mapping[str, Method]
) -> Iterator[tuple[tuple[str, str], Search]]:
    """By the runs that they are for, and the method or reading."""
    tuning = config.tuning
    require_known("tuning.claims", tuning.claims, dict.fromkeys([*JUDGED, READING, *long]))
    require_known("tuning.table", tuning.table, config.methods)
    for name, method in long.items():
        if guesses := tuning.claims.get(name):
            shortened = method.shortened(tuning.claims_share)
            yield ("claims", name), Search.of(name, shortened, guesses, tuning.claims_trials, "tuning.claims")
    for name, method in table.items():
        if guesses := tuning.table.get(name):
            yield ("table", name), Search.of(name, method, guesses, tuning.trials, "tuning.table")
    for name, values in (tuning.readings or {}).items():
        if values and "genetic" in long:
            method = Method.parse(name, long["genetic"].as_config() | values, "tuning.readings")
            keys = {bpp: [key for key in values if key not in DEFINING and bpp == READINGS_BPP] for bpp in BPPS}
            yield ("readings", name), Search(method, keys, tuning.readings_trials)
