"""What a trainer says about itself."""

import pytest

from annealab.errors import AnnealabError
from annealab.machines import trainers
from annealab.machines.trainer import load_trainer
from oracles import SEARCHES, SETTINGS


@pytest.mark.parametrize(
    ("trait", "holders"),
    [
        ("weighs_bits", set(SETTINGS) - {"adam"}),
        ("exact", set(SEARCHES)),
        ("scheduled", {"adam", "adam-reconstruction", "annealing-fast"}),
        ("enough_iterations", {"annealing", "genetic", "genetic-loose"}),
    ],
)
def test_who_has_a_trait(trait, holders):
    assert {name for name in SETTINGS if getattr(load_trainer(name), trait)} == holders


def test_a_trainer_knows_its_module():
    assert load_trainer("annealing-fast").module == "annealab.machines.trainers.annealing_fast"


@pytest.mark.parametrize(("name", "on_cpu", "on_gpu"), [("annealing", 0.25, 1), ("adam", 1, 1)])
def test_fewer_samples_shorten_only_a_search_on_the_cpu(name, on_cpu, on_gpu):
    microseconds = load_trainer(name).microseconds
    assert microseconds("cpu", 2000) == on_cpu * microseconds("cpu", 8000)
    assert microseconds("cuda", 2000) == on_gpu * microseconds("cuda", 8000)


def test_a_file_with_no_trainer_is_named(tmp_path, monkeypatch):
    (tmp_path / "hollow.py").write_text("LOGISTIC = False\n")
    monkeypatch.setattr(trainers, "__path__", [*trainers.__path__, str(tmp_path)])
    with pytest.raises(AnnealabError, match=r"hollow\.py must define TRAINER"):
        load_trainer("hollow")
