"""The `schedules:` block of the config."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from annealab.errors import AnnealabError
from annealab.settings import Distinct, Seeds, Settings
from annealab.studies.schedules.architecture import IMAGE_SETS

Optimiser = Literal["descent", "sgd", "momentum", "adagrad", "rmsprop", "adam"]
SCHEDULES = "constant", "linear", "exponential", "cosine", "plateau"
Width = Annotated[int, Field(ge=1, le=1024)]
ColumnName = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Rate = Annotated[float, Field(gt=0, le=1e30)]


def is_own_table(data: object) -> bool:
    return str(data).lower().endswith((".csv", ".tsv", ".xlsx"))


def is_own_schedule(schedule: str) -> bool:
    return schedule.endswith(".py")


def _schedule(name: str) -> str:
    if name not in SCHEDULES and not is_own_schedule(name):
        raise ValueError(f"must be one of {', '.join(SCHEDULES)}, or a file that ends in .py")
    return name


class Split(Settings):
    """A table's sizes may be null. Those share the rows that the others leave, as Iris's do."""

    train: PositiveInt | None
    validation: PositiveInt | None
    test: PositiveInt | None

    def filled(self, rows: int) -> Split:
        sizes = self.model_dump()
        shares = {name: share for name, share in {"validation": 1, "test": 2, "train": 2}.items() if not sizes[name]}
        left = rows - sum(filter(None, sizes.values()))
        if left < len(shares):
            raise AnnealabError(f"schedules.iris.split: asks for more than the table's {rows} rows")
        for name in list(shares):
            sizes[name] = max(1, round(left * shares[name] / sum(shares.values())))
            left -= sizes[name]
            del shares[name]
        return Split(**sizes)


class Shapes(Settings):
    """The forms of the schedules."""

    exponential_end: float = Field(gt=0, le=1)
    cosine_period: int = Field(ge=2)
    plateau_patience: PositiveInt
    plateau_factor: float = Field(gt=0, le=100)


class Experiment(Settings):
    """All the runs on one data set."""

    data: str
    class_column: ColumnName | None = None
    feature_columns: Distinct[ColumnName] | None = None
    split: Split
    networks: Distinct[Annotated[tuple[Width, ...], Field(min_length=1)]]
    optimisers: Distinct[Optimiser]
    first_rates: dict[Optimiser, Rate]
    seeds: Seeds
    side_seeds: PositiveInt
    base_seeds: PositiveInt
    tuning_seeds: PositiveInt
    epochs: PositiveInt
    batch: PositiveInt
    dropout: float = Field(ge=0, le=0.9)
    shapes: Shapes
    job_per_seed: bool

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if None in self.split.model_dump().values() and not is_own_table(self.data):
            raise ValueError("split needs all three sizes, unless the data is a table of your own")
        if (self.class_column or self.feature_columns) and not is_own_table(self.data):
            raise ValueError("class_column and feature_columns have no effect unless the data is a table of your own")
        if missing := [name for name in self.optimisers if name not in self.first_rates]:
            raise ValueError(f"first_rates has no rate for {', '.join(missing)}")
        if self.data in IMAGE_SETS and any(len(widths) != 2 for widths in self.networks):
            raise ValueError("a network for images has two widths, one for each convolution")
        return self


class SchedulesSettings(Settings):
    schedules: Distinct[Annotated[str, AfterValidator(_schedule)]]
    judged_optimiser: Optimiser
    tuning_factors: Distinct[PositiveFloat]
    iris: Experiment | None
    images: Experiment | None

    def experiments(self) -> list[Experiment]:
        return [each for each in (self.iris, self.images) if each]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "constant" not in self.schedules:
            raise ValueError("schedules must include constant, which the others are compared with")
        if 1 not in self.tuning_factors:
            raise ValueError("tuning_factors must include 1, which sets the control's target")
        if not self.experiments():
            raise ValueError("iris and images are both null; to leave the study out, take schedules out of parts")
        if self.iris and self.iris.data != "iris" and not is_own_table(self.iris.data):
            raise ValueError(f"iris.data must be iris, or a file that ends in .csv or .xlsx (got {self.iris.data!r})")
        if self.images and self.images.data not in IMAGE_SETS:
            raise ValueError(f"images.data must be mnist or digits (got {self.images.data!r})")
        if any(self.judged_optimiser not in each.optimisers for each in self.experiments()):
            raise ValueError(f"judged_optimiser ({self.judged_optimiser}) must be in both lists of optimisers")
        return self
