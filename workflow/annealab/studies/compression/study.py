"""The compression study under one config: its data, its methods, its runs, and each run's settings."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from annealab.bpp import BPPS, LOWER_BPPS, at_bpp
from annealab.errors import AnnealabError
from annealab.hardware.gpus import KERNELS, list_candidate_gpus, pick_device
from annealab.machines.patches import POSITIONS
from annealab.parallel import available_cores
from annealab.search.settings import SearchSettings
from annealab.studies.compression.gain import gpu_gains
from annealab.studies.compression.long_runs import LongRuns
from annealab.studies.compression.methods import Method
from annealab.studies.compression.recorded_rows import RecordedRows
from annealab.studies.compression.runs import Run
from annealab.studies.compression.settings import BASELINE_NAMES, MATCHED_PREFIXES, RECORDED_SUFFIX, Values
from annealab.studies.compression.tuning_plan import searches
from annealab.studies.config import Config

TITLES = {
    "cifar10": "CIFAR-10",
    "photographs": "demo data (crops of scikit-image's photographs, not CIFAR-10)",
    "pictures": "your own pictures",
}
STAGES = "annealab.studies.compression.stages"
SPLITS = {
    "cifar10": f"{STAGES}.split:cifar10",
    "photographs": f"{STAGES}.crops:photographs",
    "pictures": f"{STAGES}.crops:own_pictures",
}


class CompressionStudy:
    def __init__(self, config: Config, config_at: Callable[..., Config], folders: Sequence[str] = (".",)) -> None:
        """`config_at(budget, **changes)` resolves the same config at that budget. Users' files lie in `folders`."""
        self.config, self.source = config, "pictures" if config.images else config.compression.data
        entries = {name: values for name, values in config.methods.items() if values is not None}
        derived = [name for name in entries if name.endswith(RECORDED_SUFFIX) or name.startswith(MATCHED_PREFIXES)]
        if taken := [name for name in entries if name in ("search", *BASELINE_NAMES, *derived)]:
            raise AnnealabError(f"methods.{taken.pop()}: that name is taken")
        self.methods = {name: Method.parse(name, values, "methods", folders) for name, values in entries.items()}
        search = config.search or {}
        self.search = {bpp: SearchSettings.parse(at_bpp(search, bpp, "search"), "search") for bpp in BPPS if search}
        self.recorded = RecordedRows(config, self.source, self.methods, config_at)
        self.long = LongRuns(config, self.methods, self.recorded, config_at, folders)
        self.tuned = {
            key: each for key, each in searches(config, self.methods, self.long.methods) if any(each.keys.values())
        }
        self.pictures: dict[str, str] | None
        self.pictures, self.left_out = _survey(Path(config.images).expanduser()) if config.images else (None, {})

    def splitting(self) -> Values:
        """The settings of the stage that splits the images."""
        return {"sizes": self.config.compression.split.model_dump()} | (
            {} if self.pictures is None else {"digests": list(self.pictures)}
        )

    def positions(self, part: str) -> list[int]:
        pairs = {"claims": self.config.claims.pairs, "tuning": self.config.tuning.pairs}.get(part)
        return [2 * pair + side for pair in pairs or range(POSITIONS // 2) for side in (0, 1)]

    def device(self, part: str) -> str:
        """One for all the runs of a part, so that their times compare."""
        methods = list(self.long.trained() if part == "claims" else self.methods.values())
        seeds = {"compression": self.config.compression.seeds, "claims": self.config.claims.seeds}.get(part, [0])
        machines, samples = len(self.positions(part)) * len(seeds), self.config.compression.split.train
        gains = gpu_gains(methods, machines, samples, available_cores(), list_candidate_gpus())
        return pick_device(self.config.device, KERNELS, part, gains)

    def about(self, part: str) -> Values:
        """What captions say of a part."""
        data = {"data": TITLES[self.source], "source": self.source}
        return data | {"budget": self.config.budget, "device": self.device(part)}

    @cached_property
    def table_methods(self) -> dict[str, Method]:
        return self.methods | self.recorded.methods

    def table_runs(self, seed: int) -> list[Run]:
        """The table's models, trained or recorded."""
        names = []
        for name in self.methods:
            names += [name, name + RECORDED_SUFFIX] if self.recorded.layers(name, seed) else [name]
        return [Run(name, bpp, seed) for name in names + ["search"] * bool(self.search) for bpp in BPPS]

    def runs(self, part: str) -> list[Run]:
        seeds = self.config.compression.seeds
        return list(self.long) if part == "claims" else [run for seed in seeds for run in self.table_runs(seed)]

    def method(self, part: str, run: Run) -> Method:
        return self.long.method(run) if part == "claims" else self.table_methods[run.method]

    def is_recorded(self, part: str, run: Run) -> bool:
        if part == "claims":
            return self.long.is_recorded(run)
        return run.method.endswith(RECORDED_SUFFIX) and run.bpp in LOWER_BPPS

    def training(self, part: str, run: Run) -> Values:
        """The settings of the stage that trains a run."""
        if run.method == "search":
            return {"bpp": run.bpp, "seed": run.seed, "settings": self.search[run.bpp].model_dump()}
        method = self.method(part, run)
        place = {"bpp": run.bpp, "seed": run.seed, "device": self.device(part)}
        return method.identity() | {"settings": method.settings[run.bpp]} | place

    def tuning(self, runs: str, name: str) -> Values:
        """The settings of the stage that tunes a method or a reading."""
        return self.tuned[runs, name].stage_settings() | {
            "factor": self.config.tuning.factor,
            "device": self.device("tuning"),
        }

    def trainings(self) -> Iterator[dict[str, Any]]:
        """The settings of every costly job."""
        yield from (self.training(part, run) for part in ("compression", "claims") for run in self.runs(part))
        yield from (self.tuning(*key) for key in self.tuned)


def _survey(folder: Path) -> tuple[dict[str, str], dict[str, str]]:
    """The pictures' names by digest, and why each other file is left out."""
    from annealab.pictures import survey

    def name(path: Path) -> str:
        """It starts with ./, so that no spreadsheet takes it for a formula."""
        return f"./{path.relative_to(folder).as_posix()}".encode(errors="replace").decode()

    if not folder.is_dir():
        raise AnnealabError(f"images: {folder} is not a folder")
    pictures, left_out = survey(folder)
    return {digest: name(path) for digest, path in pictures.items()}, {name(p): why for p, why in left_out.items()}
