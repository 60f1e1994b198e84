"""A recorded run: a lower layer that was trained elsewhere, with all that it takes to check it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from annealab import modelfile
from annealab.bpp import LOWER_BPPS
from annealab.errors import AnnealabError
from annealab.machines.history import History
from annealab.machines.layers import HIDDEN_UNITS, Patches
from annealab.machines.patches import VALUES
from annealab.machines.stack import Machines
from annealab.machines.trainer import Trainer, TrainerSettings, load_trainer
from annealab.settings import Settings
from annealab.studies.compression.settings import Values

KIND = "recording"
SHIPPED = Path(__file__).with_name("recorded")
PublishedSearch = Literal["annealing", "genetic"]
PUBLISHED_SEARCHES = get_args(PublishedSearch)


class About(Settings):
    trainer: PublishedSearch
    settings: Values
    bpp: float
    seed: int
    data: str  # as in the config's compression.data
    images: tuple[int, int]  # in the training and validation splits
    patches: str  # their `Patches.digest`
    hardware: str
    made: str  # how: a few words that follow "on <hardware>"


class Recording(NamedTuple):
    about: About
    machines: Machines  # each in its best state on validation
    history: History

    @classmethod
    def of_run(cls, model: Path, history: Path, patches: Patches, **about: Any) -> Recording:
        """The files are the stage `train`'s. `about` has the fields of `About` that `patches` do not give."""
        data = {"images": [split.shape[1] for split in patches.splits], "patches": patches.digest()}
        machines = Machines(**modelfile.read(model)[1])
        return cls(About.parse(about | data), machines, History.from_arrays(modelfile.read(history)[1]))

    @classmethod
    def read(cls, path: Path) -> Recording:
        kind, arrays = modelfile.read(path)
        if kind != KIND:
            raise AnnealabError(f"{path} is not a recording: it is of kind {kind!r}")
        try:
            return cls._from_arrays(arrays)
        except ValueError as error:
            raise AnnealabError(f"{path} is a damaged recording: {error}") from None

    @classmethod
    def _from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Recording:
        if set(arrays) != {"about", *Machines._fields, *History._fields}:
            raise ValueError(f"it holds the arrays {', '.join(sorted(arrays))}")
        about = About.parse(json.loads(arrays["about"].tobytes()), "about")
        machines, history = Machines(arrays["weights"], arrays["thresholds"]), History.from_arrays(arrays)
        if not (
            about.bpp in LOWER_BPPS
            and machines.is_valid()
            and machines.weights.shape[1:] == (HIDDEN_UNITS[about.bpp] + 1, VALUES)
            and history.is_valid(len(machines.weights))
        ):
            raise ValueError("its arrays have the wrong shape, type or range")
        recording = cls(about, machines, history)
        recording.settings()
        return recording

    def _arrays(self) -> dict[str, np.ndarray]:
        about = np.frombuffer(json.dumps(self.about.model_dump(), sort_keys=True).encode(), np.uint8)
        return {"about": about} | self.machines._asdict() | self.history._asdict()

    def write(self, path: Path) -> None:
        modelfile.write(path, KIND, self._arrays())

    @property
    def name(self) -> str:
        return f"{self.about.trainer}-{self.about.bpp:g}bpp-seed{self.about.seed}"

    def digest(self) -> str:
        """Of all that it holds, whatever the bytes of its file."""
        return modelfile.identity(KIND, self._arrays())

    def identity(self) -> dict[str, str]:
        """What `read_shipped` takes."""
        return {"name": self.name, "digest": self.digest()}

    def trainer(self) -> Trainer:
        return load_trainer(self.about.trainer)

    def settings(self) -> TrainerSettings:
        return self.trainer().Settings.parse(self.about.settings, "about", "settings")

    def source(self) -> str:
        return f"on {self.about.hardware} {self.about.made}"

    def provenance(self) -> str:
        """For whatever shows it. The seconds are that hardware's."""
        return f"recorded in {self.history.seconds[-1]:,.0f} s {self.source()}"

    def require_patches(self, patches: Patches) -> None:
        if patches.digest() != self.about.patches:
            raise AnnealabError(f"recording {self.name} was made on other training or validation patches than these")


def shipped_recordings() -> dict[str, Recording]:
    """By name, which is their file's too."""
    recordings = {path.stem: Recording.read(path) for path in sorted(SHIPPED.glob("*.npz"))}
    for name, recording in recordings.items():
        if name != recording.name:
            raise AnnealabError(f"{SHIPPED / name}.npz holds the recording {recording.name}, and must be named so")
    return recordings


def read_shipped(name: str, digest: str) -> Recording:
    """For a job, whose key holds the digest."""
    recording = Recording.read(SHIPPED / f"{name}.npz")
    if recording.digest() != digest:
        raise AnnealabError(f"recording {name} changed while the workflow ran; run it again")
    return recording
