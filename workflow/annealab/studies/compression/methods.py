"""The config's methods, checked by their trainers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from annealab.bpp import BPPS, at_bpp
from annealab.errors import AnnealabError
from annealab.machines.trainer import Trainer
from annealab.machines.user_trainer.trainer import UserTrainer, find_trainer
from annealab.studies.compression.settings import READING, Values
from annealab.studies.config import shipped_settings


class Method(NamedTuple):
    trainer: str
    settings: Mapping[float, Values]  # by bpp
    traits: Trainer | UserTrainer

    @classmethod
    def parse(cls, name: str, values: Values, group: str, folders: Sequence[str] = (".",)) -> Method:
        """`group` is the key that the method stands under. A trainer's file is looked for in `folders`."""
        values = dict(values)
        trainer = str(values.pop("trainer", name))
        if trainer.endswith(".py") and name in (*shipped_settings()["methods"], READING):
            raise AnnealabError(f"{group}.{name}: that name is taken, so give the method with {trainer} another")
        try:
            traits = find_trainer(trainer, folders)
        except AnnealabError as error:
            raise AnnealabError(f"{group}.{name}: {error}") from None
        checked = {bpp: traits.Settings.parse(at_bpp(values, bpp, group, name), group, name) for bpp in BPPS}
        if not traits.weighs_bits and any(settings.weigh_bits for settings in checked.values()):
            raise AnnealabError(f"{group}.{name}.weigh_bits: it has no effect on {trainer}; leave it out")
        return cls(trainer, {bpp: settings.model_dump() for bpp, settings in checked.items()}, traits)

    @property
    def is_user_defined(self) -> bool:
        return isinstance(self.traits, UserTrainer)

    def identity(self) -> Values:
        """Its trainer's name and, if that is a user's file, what the file holds."""
        return {"trainer": self.trainer} | (
            {"source": self.traits.source} if isinstance(self.traits, UserTrainer) else {}
        )

    def shortened(self, share: float) -> Method:
        cuts = {bpp: v | {"iterations": max(1, round(v["iterations"] * share))} for bpp, v in self.settings.items()}
        return self._replace(settings=cuts)

    def seconds(self, device: str, samples: int) -> float:
        """A guess at the time of all its networks: for one machine on one core, or for one launch."""
        iterations = sum(values["iterations"] for values in self.settings.values())
        return iterations * self.traits.microseconds(device, samples) / 1e6

    def as_config(self) -> Values:
        lists = {key: [values[key] for values in self.settings.values()] for key in self.settings[BPPS[0]]}
        alike = [key for key, each in lists.items() if each == each[:1] * len(each) and not isinstance(each[0], list)]
        return {"trainer": self.trainer} | lists | {key: lists[key][0] for key in alike}


def listed(methods: Mapping[str, Method]) -> Values:
    """For the table of settings."""
    return {name: [{"trainer": m.trainer} | values for values in m.settings.values()] for name, m in methods.items()}


def require_known(group: str, names: Iterable[str], allowed: Iterable[str]) -> None:
    if unknown := set(names) - set(allowed):
        raise AnnealabError(f"{group}: unknown key {unknown.pop()}; allowed: {', '.join(allowed)}")
