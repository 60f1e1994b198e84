"""The learning-rate study under one config: its jobs, their settings, and its part of the results."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from annealab.errors import AnnealabError
from annealab.files import json_digest
from annealab.hardware.gpus import Library, pick_device
from annealab.own_files import find, name_of
from annealab.studies.part import ANY_METHOD, Expectation, Part, expect_verdicts
from annealab.studies.run_settings import RunSettings
from annealab.studies.schedules.architecture import IMAGE_SETS, IMAGES, IRIS
from annealab.studies.schedules.own_schedule import multipliers
from annealab.studies.schedules.settings import Experiment, Optimiser, SchedulesSettings, is_own_schedule, is_own_table
from annealab.studies.schedules.user_table.table import read_table

JAX = Library("jax_plugins", "jax-gpu", "annealab.studies.schedules.device")
ALL = "all"  # in place of a network or a seed, where one job runs them all

# With other rounding, a run at an unstable rate takes another course, so the runs of a group are compared together.
EXPECTATIONS = (
    Expectation(
        "data/schedules/means.csv",
        keys=("dataset", "optimiser", "schedule"),
        tolerances={
            ANY_METHOD: {
                "early_auc": (0.001, 0),
                "mean_auc": (0.003, 0),
                "mean_rate": (0, 0.15),
                "share_reached": (1, 0),  # schedules.csv tests it, with a tolerance that follows the number of runs
            }
        },
    ),
    Expectation(
        "schedules.csv",
        keys=("dataset", "optimiser", "widths", "schedule", "seed"),
        tolerances={ANY_METHOD: {"target_auc": (0.03, 0)}},
        noisy=dict.fromkeys(("epochs", "stays_from", "first_rate", "reached", "diverged"), 0.05) | {"last_auc": 0.002},
        groups=("dataset", "optimiser", "schedule"),
    ),
    *expect_verdicts("schedules", "schedules"),
)


class Batch(NamedTuple):
    """The runs of one job."""

    data: str
    optimiser: Optimiser
    network: str = ALL  # or its place in the config's list
    seed: str = ALL


def effort_of(settings: dict[str, Any]) -> int:
    """A rough guess at a job's seconds, compilation included."""
    epochs = settings.get("epochs") or len(settings["multipliers"])
    policies = len(settings.get("factors") or settings.get("schedules") or [1])
    seconds = 2e-5 if settings["problem"][0] else 0.015
    return round(3 + seconds * epochs * policies * len(settings["seeds"]) * len(settings["networks"]))


def threads_for(settings: dict[str, Any]) -> int:
    """A short job mostly compiles, which takes one core."""
    return 1 if effort_of(settings) < 7 else 2


class SchedulesStudy:
    def __init__(self, settings: SchedulesSettings, run: RunSettings, folders: Sequence[str] = (".",)) -> None:
        """`folders` is where to look for the user's own files."""
        self.settings, self._device = settings, run.device
        self.experiments: dict[str, Experiment] = {}
        self._problems = {"iris": IRIS} | dict.fromkeys(IMAGE_SETS, IMAGES)
        self.table: dict[str, Any] | None = None  # the arguments of `read_table` for the user's own
        self.table_description = ""
        self._digests: dict[str, str] = {}  # of what the user's files say
        for each in settings.experiments():
            each = self._with_own_table(each, folders) if is_own_table(each.data) else each
            self.experiments[each.data] = each

        files = list(filter(is_own_schedule, settings.schedules))
        paths = {name_of(file): find(file, folders) for file in files}
        if len(paths) < len(files):
            raise AnnealabError(f"schedules.schedules: {', '.join(files)} must have different names")
        self.own_schedules = {
            name: {data: multipliers(path, each.epochs) for data, each in self.experiments.items()}
            for name, path in paths.items()
        }
        self._digests |= {name: json_digest(values) for name, values in self.own_schedules.items()}

    def _with_own_table(self, experiment: Experiment, folders: Sequence[str]) -> Experiment:
        name, path = name_of(experiment.data), find(experiment.data, folders)
        self.table = {"path": str(path), **experiment.model_dump(include={"class_column", "feature_columns"})}
        table = read_table(**self.table)
        self._problems[name], self._digests[name] = table.problem, table.digest
        self.table_description = f"in {name} {table.description}"
        split = experiment.split.filled(len(table.labels))
        return experiment.model_copy(update={"data": name, "split": split, "class_column": table.class_column})

    def splitting(self, data: str) -> dict[str, Any]:
        return {"data": self._digests.get(data, data)} | self.experiments[data].split.model_dump()

    def _device_for(self, data: str) -> str:
        return pick_device(self._device, JAX, "mnist" if data == "mnist" else "small_sets", gains=data == "mnist")

    def _seeds(self, data: str, optimiser: Optimiser) -> list[int]:
        each = self.experiments[data]
        return each.seeds if optimiser == self.settings.judged_optimiser else each.seeds[: each.side_seeds]

    def batches(self) -> list[Batch]:
        """A GPU trains a network's seeds in step, so they stay in one job."""
        return [
            Batch(data, optimiser, str(network), str(seed))
            for data, each in self.experiments.items()
            for optimiser in each.optimisers
            for network in (range(len(each.networks)) if each.job_per_seed else [ALL])
            for seed in (
                self._seeds(data, optimiser) if each.job_per_seed and self._device_for(data) == "cpu" else [ALL]
            )
        ]

    def base_batches(self) -> list[Batch]:
        return list(dict.fromkeys(batch._replace(seed=ALL) for batch in self.batches()))

    def _shared(self, batch: Batch) -> dict[str, Any]:
        experiment = self.experiments[batch.data]
        networks = experiment.networks if batch.network == ALL else [experiment.networks[int(batch.network)]]
        return {
            "problem": list(self._problems[batch.data]),
            "networks": [list(widths) for widths in networks],
            "seeds": self._seeds(batch.data, batch.optimiser) if batch.seed == ALL else [int(batch.seed)],
            "optimiser": batch.optimiser,
            "first_rate": experiment.first_rates[batch.optimiser],
            "device": self._device_for(batch.data),
            **experiment.model_dump(include={"batch", "dropout"}),
        }

    def base(self, batch: Batch) -> dict[str, Any]:
        """The settings of the stage that fixes the targets."""
        each = self.experiments[batch.data]
        return self._shared(batch) | {"epochs": each.epochs, "seeds": _outside_seeds(each.base_seeds)}

    def tuning(self, batch: Batch) -> dict[str, Any]:
        """The settings of the stage that tunes the control."""
        seeds = _outside_seeds(self.experiments[batch.data].tuning_seeds)
        return self.base(batch) | {"seeds": seeds, "factors": self.settings.tuning_factors}

    def training(self, batch: Batch) -> dict[str, Any]:
        """The settings of the stage that follows the paper's schedules."""
        schedules = [name for name in self.settings.schedules if not is_own_schedule(name)]
        forms = self.experiments[batch.data].model_dump(include={"epochs", "shapes"})
        return self._shared(batch) | {"schedules": schedules} | forms

    def own_training(self, batch: Batch, schedule: str) -> dict[str, Any]:
        return self._shared(batch) | {"name": schedule, "multipliers": self.own_schedules[schedule][batch.data]}

    def trainings(self) -> Iterator[dict[str, Any]]:
        """The settings of every costly job."""
        for batch in self.batches():
            yield from (self.base(batch), self.tuning(batch), self.training(batch))
            yield from (self.own_training(batch, schedule) for schedule in self.own_schedules)

    def summary(self) -> dict[str, Any]:
        """What its summary is told."""
        followed = self.batches() * (1 + len(self.own_schedules))
        return {
            "judged_optimiser": self.settings.judged_optimiser,
            "schedules": [name_of(name) if is_own_schedule(name) else name for name in self.settings.schedules],
            "experiments": [each.model_dump(mode="json") for each in self.experiments.values()],
            "problems": [list(self._problems[data]) for data in self.experiments],
            "jobs": [batch[:2] for batch in (*self.base_batches(), *followed)],
        }

    def part(self) -> Part:
        return Part(
            "schedules",
            {"schedules": self.settings.model_dump() | self._digests},
            tables=("networks", "epochs", "staying", "sizes", "optimisers", "targets"),
            work=[*(["mnist"] * ("mnist" in self.experiments)), "schedules"],
            data=("means.csv", "panels.json", "evidence.csv", "verdicts.csv"),
            figures=("rates", "auc", "epochs"),
            drawing="annealab.studies.schedules.figures",
            expectations=EXPECTATIONS,
        )


def _outside_seeds(count: int) -> list[int]:
    """No config can give the study these."""
    return list(range(2**32, 2**32 + count))
