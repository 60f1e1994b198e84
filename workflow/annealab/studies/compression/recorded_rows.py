"""Which shipped recordings a config can use."""

from collections.abc import Callable, Mapping
from functools import cached_property

from annealab.bpp import BENEATH, LOWER_BPPS
from annealab.studies.compression.methods import Method
from annealab.studies.compression.recording import Recording, shipped_recordings
from annealab.studies.compression.settings import RECORDED_SUFFIX
from annealab.studies.config import Config


class RecordedRows:
    def __init__(
        self, config: Config, source: str, methods: Mapping[str, Method], config_at: Callable[[str], Config]
    ) -> None:
        self._config, self._local_methods, self._config_at = config, methods, config_at
        data = (source, (config.compression.split.train, config.compression.split.validation))
        shipped = shipped_recordings() if config.recordings else {}
        # By the config's word. Each job verifies the patches by their digest.
        self.of_this_data = {
            name: each for name, each in shipped.items() if (each.about.data, each.about.images) == data
        }

    @cached_property
    def at_paper(self) -> dict[str, Method]:
        """Each recorded method of the table as the paper budget has it, but for a shorter upper layer."""
        config, methods = self._config, dict[str, Method]()
        names = {recording.about.trainer for recording in self.of_this_data.values()} & set(self._local_methods)
        if config.recordings and names and config.budget != "paper":
            at_paper = self._config_at("paper").methods
            for name in names:
                if values := at_paper[name]:
                    method = Method.parse(name, values, "methods")
                    length = {"iterations": getattr(config.recordings.upper_iterations, name)}
                    uppers = {bpp: method.settings[bpp] | length for bpp in BENEATH}
                    methods[name] = method._replace(settings={**method.settings, **uppers})
        return methods

    def layers(self, name: str, seed: int) -> dict[float, Recording]:
        """The recordings that stand for this method at the paper budget: one for each lower layer, or none."""
        method = self.at_paper.get(name)
        if not method or method.trainer != name:
            return {}
        matching = {
            recording.about.bpp: recording
            for recording in self.of_this_data.values()
            if (recording.about.trainer, recording.about.seed) == (name, seed)
            and recording.settings().model_dump() == method.settings[recording.about.bpp]
        }
        return matching if set(matching) == set(LOWER_BPPS) else {}

    def _used(self) -> list[Recording]:
        seeds = self._config.compression.seeds
        return [each for name in self._local_methods for seed in seeds for each in self.layers(name, seed).values()]

    @property
    def methods(self) -> dict[str, Method]:
        """Those that have rows in the table, under their names there."""
        return {each.about.trainer + RECORDED_SUFFIX: self.at_paper[each.about.trainer] for each in self._used()}

    def sources(self) -> list[str]:
        """Where and how the table's recordings were made, without repeats."""
        return sorted({recording.source() for recording in self._used()})

    def behind(self, method: str, bpp: float, seed: int) -> Recording:
        """What a recorded row is, or is built on."""
        return self.layers(method.removesuffix(RECORDED_SUFFIX), seed)[BENEATH.get(bpp, bpp)]

    def note(self, method: str, bpp: float, seed: int) -> str:
        if not method.endswith(RECORDED_SUFFIX):
            return ""
        provenance = self.behind(method, bpp, seed).provenance()
        return f"the upper layer is a short local run; the lower was {provenance}" if bpp in BENEATH else provenance
