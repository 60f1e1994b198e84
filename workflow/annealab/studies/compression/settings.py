"""The compression study's part of the config."""

from typing import Annotated, Any, Literal, NamedTuple, get_args

from pydantic import AfterValidator, Field

from annealab.settings import Distinct, Seeds, Settings
from annealab.studies.run_settings import Name

Baseline = Literal["block-means", "pca", "jpeg", "webp"]
BASELINE_NAMES = get_args(Baseline)
RECORDED_SUFFIX = "-recorded"  # names the rows that rest on a method's recordings
MATCHED_INFIX = "-for-"  # as in annealing-for-mine, which is annealing at the budget of the user's method mine
MATCHED_PREFIXES = (f"annealing{MATCHED_INFIX}", f"genetic{MATCHED_INFIX}")
LEFT_OUT = "left out"  # in place of the split, for a file of the user's that is in none
JUDGED = ("adam", "annealing", "genetic", "annealing-fast")
READING = "genetic-soft"  # the genetic algorithm under another reading, judged on the upper layer alone
READINGS_BPP = 1.5  # where other readings of the genetic algorithm are tried


class Needs(NamedTuple):
    """The methods whose runs a verdict rests on, our variant included."""

    long: tuple[str, ...] = ()
    short: tuple[str, ...] = ()
    shared: bool = False  # whether it compares upper layers on one lower layer
    reading: bool = False  # whether READING is judged beside the genetic algorithm


CLAIM_NEEDS = {
    1: Needs(JUDGED, shared=True),
    2: Needs(("adam", "annealing", "annealing-fast")),
    3: Needs(("adam", "annealing", "genetic"), shared=True, reading=True),
    4: Needs(("annealing", "genetic"), shared=True, reading=True),
    5: Needs(JUDGED),
    6: Needs(short=("adam", "annealing", "genetic")),
    7: Needs(short=("adam", "adam-pcd")),
    8: Needs(short=("adam", "adam-cd3")),
}
Values = dict[str, Any]  # a trainer's settings, which its own file checks
Pairs = Distinct[Annotated[int, Field(ge=0, le=31)]]


class Split(Settings):
    train: int = Field(ge=1, le=8000)
    validation: int = Field(ge=1, le=7000)
    test: int = Field(ge=1, le=45000)


class CompressionSettings(Settings):
    data: Literal["cifar10", "photographs"]
    split: Split
    seeds: Seeds
    baselines: Annotated[list[Baseline], AfterValidator(lambda names: list(dict.fromkeys(names)))]


class UpperIterations(Settings):
    annealing: int = Field(ge=1, le=10**12)
    genetic: int = Field(ge=1, le=10**12)


class RecordingsSettings(Settings):
    upper_iterations: UpperIterations


class AuditSettings(Settings):
    machines: Distinct[Annotated[int, Field(ge=0, le=63)]]
    share: float = Field(gt=0, le=1)


class ClaimsSettings(Settings):
    verdicts: Distinct[Annotated[int, Field(ge=1, le=len(CLAIM_NEEDS))]]
    pairs: Pairs | None
    seeds: Seeds
    methods: dict[Name, Values | None]


class TuningSettings(Settings):
    pairs: Pairs
    trials: int = Field(ge=1, le=1000)
    claims_trials: int = Field(ge=1, le=1000)
    readings_trials: int = Field(ge=1, le=1000)
    factor: float = Field(ge=1.1, le=100)
    claims_share: float = Field(gt=0, le=1)
    table: dict[Name, Values | None]
    claims: dict[Name, Values | None]
    readings: dict[Name, Values | None] | None
