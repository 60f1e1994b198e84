"""Choosing and sharing GPUs, with a made-up list of cards."""

import os
import threading
from types import SimpleNamespace

import pytest

from annealab.errors import AnnealabError
from annealab.hardware import gpus
from annealab.hardware.cards import Gpu

CARDS = [Gpu("GPU-old", "Old card", 7, 80), Gpu("GPU-a", "First card", 9, 132), Gpu("GPU-b", "Second card", 8, 46)]


@pytest.fixture(autouse=True)
def cards(tmp_path, monkeypatch):
    shown = list(CARDS)
    monkeypatch.setattr(gpus, "visible_gpus", lambda: shown)
    monkeypatch.setattr(gpus, "cache_root", lambda: tmp_path)
    monkeypatch.setattr(os, "environ", os.environ | {"PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": "0,1,2"})
    gpus.obstacle.cache_clear()
    yield shown
    gpus.obstacle.cache_clear()


@pytest.fixture
def library(tmp_path):
    def with_trial(statement, package="json"):
        (tmp_path / "made_up.py").write_text(f"import os, time\ndef trial():\n    {statement}\n")
        return gpus.Library(package, "gpu", "made_up")

    return with_trial


def test_auto_takes_a_newer_card_on_which_the_trial_runs(library):
    trial = library("assert os.environ['CUDA_VISIBLE_DEVICES'] == 'GPU-a'")
    assert gpus.pick_device("auto", trial, "table", gains=True) == "cuda"
    assert gpus.pick_device("cpu", trial, "table", gains=True) == "cpu"


@pytest.mark.parametrize(
    ("statement", "package", "gains", "reason"),
    [
        ("pass", "json", False, "the work is too small to gain"),
        ("pass", "no_such_package", True, "annealab's gpu extra is not installed"),
        ("raise OSError('old driver')", "json", True, "a trial on the First card failed: OSError: old driver"),
        ("os._exit(9)", "json", True, "a trial on the First card failed: exit status 9"),
    ],
)
def test_auto_says_why_it_leaves_a_card(library, capsys, statement, package, gains, reason):
    assert gpus.pick_device("auto", library(statement, package), "table", gains) == "cpu"
    assert capsys.readouterr().err == f"annealab: no GPU for table: {reason}\n"


def test_a_trial_that_hangs_is_given_up(library, monkeypatch):
    monkeypatch.setattr(gpus, "TRIAL_SECONDS", 0.2)
    assert "did not end" in gpus.obstacle(library("time.sleep(60)"))


def test_the_real_trial_fails_on_a_card_that_is_not_there():
    pytest.importorskip("numba_cuda")
    with pytest.raises(AnnealabError, match=r"device=cuda, but a trial on the First card failed: .*(driver|GPU)"):
        gpus.require_gpu(gpus.KERNELS)


def test_a_job_on_another_node_makes_the_same_choice(library, cards):
    assert gpus.pick_device("auto", library("pass"), "table", gains=True) == "cuda"
    cards.clear()
    gpus.obstacle.cache_clear()
    assert [gpus.pick_device("auto", library("pass"), work, True) for work in ("table", "other")] == ["cuda", "cpu"]


def test_a_lone_card_is_left_as_cuda_shows_it(cards):
    del cards[1:]
    assert gpus.wait_for_gpu()[0].name == "Old card"
    assert os.environ["CUDA_VISIBLE_DEVICES"] == "0,1,2"


def test_each_job_gets_a_card_of_its_own_and_a_third_waits():
    (first, _lock), (second, lock) = gpus.wait_for_gpu(), gpus.wait_for_gpu()
    assert (first.name, second.name, os.environ["CUDA_VISIBLE_DEVICES"]) == ("First card", "Second card", "GPU-b")
    third = SimpleNamespace(claim=None)
    waiting = threading.Thread(target=lambda: setattr(third, "claim", gpus.wait_for_gpu()))
    waiting.start()
    waiting.join(0.5)
    assert third.claim is None
    lock.release()
    waiting.join(60)
    assert third.claim[0] == second
