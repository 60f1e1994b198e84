"""The runs that the verdicts rest on."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from math import ceil, inf

from annealab.bpp import BENEATH, BPPS, LOWER_BPPS
from annealab.machines.patches import POSITIONS
from annealab.studies.compression.methods import Method, require_known
from annealab.studies.compression.recorded_rows import RecordedRows
from annealab.studies.compression.recording import PUBLISHED_SEARCHES
from annealab.studies.compression.runs import RUNGS, SHARED, SHARED_METHOD, SHORT, WHOLE, Run
from annealab.studies.compression.settings import CLAIM_NEEDS, JUDGED, MATCHED_INFIX, READING
from annealab.studies.config import Config, get_preset

MAX_LENGTH_RATIO = 10  # by which a baseline's run may be longer than a user's, and still be compared at equal cost


class LongRuns:
    def __init__(
        self,
        config: Config,
        table: Mapping[str, Method],
        recorded: RecordedRows,
        config_at: Callable[..., Config],
        folders: Sequence[str],
    ) -> None:
        require_known("claims.methods", config.claims.methods, dict.fromkeys([*JUDGED, READING, *config.methods]))
        self._config, self._table, self._config_at = config, table, config_at
        self.methods: dict[str, Method] = {}
        self.recorded_seeds: dict[str, list[int]] = {}  # of the methods whose lower layers are recordings
        for name in filter(table.__contains__, JUDGED):
            self._add(name, recorded)
        if "genetic" in table and (values := config.claims.methods.get(READING)):
            self.methods[READING] = Method.parse(READING, values, "claims.methods")
        # Other methods join for comparison alone: a user's file unless it is left out, and the rest if they are named.
        self.guests = []
        for name in (name for name in table if name not in (*JUDGED, READING)):
            if (values := config.claims.methods.get(name, {} if table[name].is_user_defined else None)) is not None:
                self.methods[name] = Method.parse(name, table[name].as_config() | values, "claims.methods", folders)
                self.guests.append(name)
        # A remark on a control is dropped with that control.
        self.verdicts = [n for n in config.claims.verdicts if set(CLAIM_NEEDS[n].short) - set(JUDGED) <= set(table)]
        needs = [CLAIM_NEEDS[number] for number in self.verdicts]
        self.judged = [name for name in JUDGED if any(name in need.long for need in needs)]
        self.matched: dict[str, dict[str, str]] = {}  # by user's method and baseline: the method that stands in
        for name in self.guests:
            if self.methods[name].is_user_defined:
                self._add_matched_baselines(name)
        paced = [name for name in self.judged if name in self.recorded_seeds]
        self.short = list(dict.fromkeys([*(name for need in needs for name in need.short), *paced]))
        self._shares_lower = any(need.shared for need in needs)

    def _add(self, name: str, recorded: RecordedRows) -> None:
        """A method with no length of its own is its recordings, if they fit, or else as long as in the table."""
        claims = self._config.claims
        values = claims.methods[name] or {}
        if values.get("iterations") is not None:
            self.methods[name] = Method.parse(name, values, "claims.methods")
            return

        if claims.pairs is None and (seeds := [seed for seed in claims.seeds if recorded.layers(name, seed)]):
            at_paper = recorded.at_paper[name]
            method = Method.parse(name, values | {"iterations": at_paper.as_config()["iterations"]}, "claims.methods")
            if all(method.settings[bpp] == at_paper.settings[bpp] for bpp in LOWER_BPPS):
                self.methods[name], self.recorded_seeds[name] = method, seeds
                return
        # Resolving the config again selects the default settings for this length.
        length = {"methods": {name: {"iterations": self._table[name].as_config()["iterations"]}}}
        values = self._config_at(self._config.budget, claims=length).claims.methods[name] or {}
        self.methods[name] = Method.parse(name, values, "claims.methods")

    def _add_matched_baselines(self, name: str) -> None:
        """Give a user's method a baseline of its own budget for each published search whose run is far longer.

        The start of a long run is no fair baseline, since its settings were tuned for its end.
        """
        method, pairs = self.methods[name], self._config.claims.pairs
        seconds_per_evaluation = method.traits.cost.core / 1e6 * (2 * len(pairs) if pairs else POSITIONS)
        budgets = [
            min(values["iterations"], values["stop_at"] or inf, (values["time_limit"] or inf) / seconds_per_evaluation)
            for values in method.settings.values()
        ]
        for baseline_name in (
            search for search in PUBLISHED_SEARCHES if search in self.judged and search in self.methods
        ):
            baseline = self.methods[baseline_name]
            iterations = [ceil(budget / baseline.traits.evaluations) for budget in budgets]
            lengths = [values["iterations"] for values in baseline.settings.values()]
            if any(length > MAX_LENGTH_RATIO * count for length, count in zip(lengths, iterations, strict=True)):
                matched_name = f"{baseline_name}{MATCHED_INFIX}{name}"
                values = get_preset(baseline_name, iterations) | {"trainer": baseline_name, "iterations": iterations}
                self.methods[matched_name] = Method.parse(matched_name, values, "claims.methods")
                self.matched.setdefault(name, {})[baseline_name] = matched_name

    def missing(self) -> list[str]:
        return [name for name in (*self.judged, *self.short) if name not in self._table]

    @cached_property
    def _short_methods(self) -> Mapping[str, Method]:
        if self._config.budget != "paper":
            return self._table
        at_laptop = self._config_at("laptop").methods
        return {name: Method.parse(name, at_laptop[name] or {}, "methods") for name in self.short}

    def method(self, run: Run) -> Method:
        if run.share == SHORT:
            return self._short_methods[run.method]
        return self.methods[run.method].shortened(1 / RUNGS[run.kind][run.share])

    def is_recorded(self, run: Run) -> bool:
        return run.method in self.recorded_seeds and run.share == WHOLE and run.bpp in LOWER_BPPS

    def trained(self) -> Iterator[Method]:
        """The methods, less what is recorded."""
        for name, method in self.methods.items():
            kept = BENEATH if name in (*self.recorded_seeds, READING) else BPPS
            yield method._replace(settings={bpp: method.settings[bpp] for bpp in kept})

    def _seeds(self, name: str) -> list[int]:
        return self.recorded_seeds.get(name, self._config.claims.seeds)

    def __iter__(self) -> Iterator[Run]:
        if self.missing():
            return
        matched_names = [name for names in self.matched.values() for name in names.values()]
        for name in (*self.judged, *self.guests, *matched_names):
            for seed in self._seeds(name):
                runs = [Run(name, bpp, seed) for bpp in BPPS]
                if self._shares_lower and name != SHARED_METHOD and seed in self._seeds(SHARED_METHOD):
                    runs += [Run(name, bpp, seed, SHARED) for bpp in BENEATH]
                scheduled = self.methods[name].traits.scheduled
                yield from (rung for run in runs for rung in (run.rungs() if scheduled else [run]))
        if READING in self.methods and any(CLAIM_NEEDS[number].reading for number in self.verdicts):
            yield from (Run(READING, bpp, seed, SHARED) for seed in self._seeds(SHARED_METHOD) for bpp in BENEATH)
        yield from (Run(name, bpp, self._config.claims.seeds[0], SHORT) for name in self.short for bpp in BPPS)
