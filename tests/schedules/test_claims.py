import math

import numpy as np
import pytest
from scipy import stats

from annealab.reporting.verdicts import YOURS, Outcome
from annealab.studies.schedules.architecture import Architecture
from annealab.studies.schedules.claims import judge
from annealab.studies.schedules.curves import TUNED, Curve
from annealab.studies.schedules.medians import median_epochs, median_ratio, spell_epochs, spell_ratio
from annealab.studies.schedules.published import EPOCHS, PARAMETERS
from annealab.studies.schedules.results import Measure, Results, Run
from annealab.studies.schedules.settings import Experiment

HOLDS, FAILS, UNDECIDED = Outcome
ALIKE = {"constant": 80, "linear": 85, "exponential": 90, "cosine": 75, "plateau": 80, TUNED: 60}
PAPER = {"constant": 900, "linear": 550, "exponential": 500, "cosine": 150, "plateau": 250, TUNED: 600}


def results(block, data, counts, seeds=10, **changes):
    """`counts` are epochs: one for both measures, a tuple for reaching and staying, or a list to cycle through."""
    paper = "mnist" if data in ("mnist", "digits") else "iris"
    size = {"data": data, "epochs": EPOCHS[paper], "networks": list(PARAMETERS[paper])} | changes
    experiment = Experiment.parse(block["iris" if paper == "iris" else "images"] | size)

    def curve(count, seed):
        count = count[seed % len(count)] if isinstance(count, list) else count
        reach, stay = count if isinstance(count, tuple) else (count, count)
        epoch = np.arange(1, experiment.epochs + 1)
        return Curve(np.where((epoch == reach) | (epoch >= (stay or math.inf)), 0.99, 0.9), np.ones(len(epoch)))

    network = Architecture.of(data, experiment.networks[0])
    runs = [
        Run("sgd", network, seed, schedule, curve(count, seed), 0.95)
        for seed in range(seeds)
        for schedule, count in counts.items()
    ]
    return Results(experiment, "sgd", runs)


@pytest.mark.parametrize(
    ("iris", "mnist", "outcomes"),
    [
        ({}, {}, [HOLDS, HOLDS, HOLDS, HOLDS]),
        ({"cosine": 40}, {}, [FAILS, HOLDS, HOLDS, HOLDS]),
        ({"plateau": None}, {}, [FAILS, HOLDS, HOLDS, HOLDS]),
        ({"plateau": (80, 400)}, {}, [FAILS, HOLDS, HOLDS, HOLDS]),  # the first crossing cannot see it
        ({"cosine": [40, 100]}, {}, [UNDECIDED, HOLDS, HOLDS, HOLDS]),
        ({}, {"plateau": 900}, [HOLDS, FAILS, HOLDS, HOLDS]),
        ({}, {"plateau": 100}, [HOLDS, FAILS, HOLDS, HOLDS]),
        ({}, {"plateau": (250, None)}, [HOLDS, HOLDS, HOLDS, HOLDS]),  # one reading of the measure is enough
        ({}, {"plateau": [700, None]}, [HOLDS, UNDECIDED, HOLDS, HOLDS]),
        ({}, {TUNED: 100}, [HOLDS, HOLDS, FAILS, HOLDS]),
        ({}, {TUNED: [60, 400]}, [HOLDS, HOLDS, UNDECIDED, HOLDS]),
        ({"exponential": 30}, {}, [HOLDS, HOLDS, HOLDS, FAILS]),
        ({}, {"exponential": None}, [HOLDS, HOLDS, HOLDS, FAILS]),
        ({}, {"exponential": None, "linear": None}, [HOLDS, FAILS, HOLDS, UNDECIDED]),
        ({}, dict.fromkeys(PAPER), [HOLDS, UNDECIDED, UNDECIDED, UNDECIDED]),
    ],
)
def test_each_rule_reaches_each_outcome(block, iris, mnist, outcomes):
    verdicts = judge([results(block, "iris", ALIKE | iris), results(block, "mnist", PAPER | mnist)])
    assert [verdict.verdict for verdict in verdicts] == outcomes


@pytest.mark.parametrize("counts", [PAPER, ALIKE])
@pytest.mark.parametrize(
    ("cut", "reason"),
    [
        ({"data": "digits"}, "not the paper's data"),
        ({"epochs": 999}, "fewer epochs"),
        ({"networks": [[31, 14], [21, 6]]}, "not all its networks"),
        ({"seeds": 5}, "fewer than six pairs"),
    ],
)
def test_a_study_that_is_cut_short_decides_nothing(block, counts, cut, reason):
    _, *verdicts = judge([results(block, "iris", ALIKE), results(block, counts=counts, **{"data": "mnist"} | cut)])
    assert {verdict.verdict for verdict in verdicts} == {UNDECIDED}
    assert all(reason in verdict.ours for verdict in verdicts)


def test_a_schedule_left_out_decides_nothing(block):
    verdicts = judge([results(block, "iris", {"constant": 80})])
    assert {verdict.verdict for verdict in verdicts} == {UNDECIDED}
    assert "not run" in verdicts[0].ours


def test_own_files_get_verdicts_of_their_own_and_none_of_the_papers(block):
    verdicts = judge([results(block, "wine.csv", {"constant": 80, "warmup.py": 40, TUNED: 80}, epochs=100)])
    assert [(verdict.scope, verdict.claim, verdict.verdict) for verdict in verdicts] == [
        (YOURS, "In 100 epochs on wine.csv, the schedule makes no difference.", FAILS),
        (YOURS, "In 100 epochs on wine.csv, warmup.py is quicker than the constant rate.", HOLDS),
    ]


def test_the_ratio_is_scipys_paired_interval_of_the_logarithms(block):
    counts = {"constant": [100, 200, None, 50], "linear": [70, None, 30, 45]}
    expected = stats.ttest_rel(np.log([70, 1000, 30, 45]), np.log([100, 200, 1000, 50])).confidence_interval()
    ratio = results(block, "mnist", counts, seeds=4).ratio("linear", "constant", Measure.REACH)
    assert ratio == pytest.approx(np.exp([np.mean(expected), *expected]))


@pytest.mark.parametrize(("count", "ranks"), [(6, (1, 6)), (10, (2, 9)), (20, (6, 15)), (50, (18, 33))])
def test_the_interval_has_the_sign_tests_tabulated_ranks(count, ranks):
    assert median_epochs(range(1, count + 1)) == ((count + 1) / 2, *ranks)


def test_runs_that_never_get_there_are_not_numbers():
    assert spell_epochs(median_epochs([3, 4, None, None, None, None])) == "never [at least 3]"
    assert spell_ratio(median_ratio([(1, 2)] * 9 + [(None, None)])) == "0.50 [0.50, 0.50]"
    assert spell_ratio(median_ratio([(1, 2)] * 8 + [(None, None)] * 2)) == "0.50"
    assert spell_ratio(median_ratio([(None, None)] * 10)) == "unknown"
