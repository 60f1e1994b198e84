"""Each rule, fed results that lead to each outcome."""

import numpy as np
import pytest
from scipy import stats

from annealab.machines.history import History
from annealab.reporting.verdicts import Outcome, interval
from annealab.studies.compression.results import reproduction
from annealab.studies.compression.results.judgement import judge
from annealab.studies.compression.results.progress import Progress
from annealab.studies.compression.results.ratios import mean_ratio
from annealab.studies.compression.results.statements import EVERY
from annealab.studies.compression.runs import SHORT

HOLDS, FAILS, UNDECIDED = Outcome
TIMES = np.array([0.1, 1, 10, 30, 50, 100])
# Errors at those times under which every statement holds. Annealing ends below all of the paper's errors.
AS_CLAIMED = {
    "adam": (900, 800, 202, 201, 200, 200),
    "annealing": (2000, 1500, 300, 152, 150, 150),
    "genetic": (2000, 1500, 400, 200, 155, 155),
    "annealing-fast": (2000, 1500, 300, 152, 150, 150),
}
SHORT_RUNS = {"adam": 200, "annealing": 500, "genetic": 600, "adam-pcd": 250, "adam-cd3": 199}


def progress(errors, machines=64):
    """`errors` may have a column for each of some machines, which then repeat."""
    columns = np.array(errors, float).reshape(len(TIMES), -1)
    validation = np.tile(columns, machines)[:, :machines]
    return Progress(TIMES, (100 * TIMES).astype(int), validation, validation[-1])


def outcomes(changes=None, short=None, scope="published methods", decisive=True, positions=64):
    """By the statement's text."""
    runs = {}
    for bpp, share in EVERY:
        machines = positions // (2 if bpp == 0.75 else 1)
        for method, errors in (AS_CLAIMED | (changes or {})).items():
            runs[method, bpp, share] = dict.fromkeys((0, 1), progress(errors, machines))
        for method, error in (SHORT_RUNS | (short or {})).items():
            runs[method, bpp, SHORT] = {0: progress([error] * len(TIMES), machines)}
    verdicts = (finding.verdict("") for finding in judge(runs, range(1, 9), decisive))
    return {verdict.claim: verdict.verdict for verdict in verdicts if verdict.scope == scope}


def outcome(words, *arguments, **options):
    (found,) = (verdict for claim, verdict in outcomes(*arguments, **options).items() if words in claim)
    return found


def test_results_like_the_papers_uphold_every_statement():
    assert list(outcomes().values()) == [HOLDS] * 13


def test_other_data_decide_nothing():
    assert set(outcomes(decisive=False).values()) == {UNDECIDED}


@pytest.mark.parametrize(
    ("words", "method", "against"),
    [
        ("Annealing beats the genetic", "genetic", (2000, 1500, 400, 200, 100, 100)),
        ("as in the paper", "adam", (900, 800, 102, 101, 100, 100)),
        ("equal time", "adam", (900, 800, 202, 201, 100, 100)),
        ("In the end", "adam", (900, 800, 202, 201, 100, 100)),
        ("three times", "adam", (200, 200, 200, 200, 200, 200)),
        ("three times", "adam", (900, 900, 900, 900, 200, 200)),
        ("units beats Adam", "genetic", (2000, 1500, 400, 300, 300, 300)),
        ("ten times", "genetic", (2000, 1500, 400, 200, 170, 170)),
        ("Annealing keeps", "annealing", (2000, 1500, 150, 152, 155, 158)),
        ("algorithm keeps", "genetic", (2000, 1500, 155, 155, 155, 155)),
        ("levels off", "adam", (900, 800, 700, 201, 200, 200)),
    ],
)
def test_a_statement_fails_against_contrary_results(words, method, against):
    assert outcome(words, {method: against}) == FAILS


@pytest.mark.parametrize(("words", "method"), [("quick", "genetic"), ("Persistent", "adam-pcd"), ("CD-k", "adam-cd3")])
def test_a_remark_fails_against_contrary_short_runs(words, method):
    assert outcome(words, short={method: 180}) == FAILS


def test_positions_that_disagree_leave_it_undecided():
    mixed = np.transpose([AS_CLAIMED["adam"], (900, 800, 113, 113, 113, 113)])
    assert outcome("In the end", {"adam": mixed}) == UNDECIDED


def test_a_run_that_is_still_improving_cannot_refute_a_claim_about_final_quality():
    settled, improving = (2000, 1500, 400, 240, 230, 230), (2000, 1500, 400, 260, 240, 230)
    assert outcome("In the end", {"annealing": settled}) == FAILS
    assert outcome("In the end", {"annealing": improving}) == UNDECIDED
    assert outcome("units beats Adam", {"genetic": improving}) == UNDECIDED
    assert outcome("ten times", {"genetic": (2000, 1500, 400, 260, 200, 170)}) == UNDECIDED


def test_nor_can_a_rival_that_is_still_improving_confirm_one():
    assert outcome("In the end", {"adam": (900, 800, 300, 230, 215, 200)}) == UNDECIDED


def test_a_claim_about_a_given_time_is_refuted_only_by_a_run_of_the_papers_length():
    reached, short_of_it = (2000, 1500, 400, 260, 240, 230), (2000, 1500, 1000, 900, 800, 700)
    assert outcome("as in the paper", {"annealing": reached}) == FAILS
    assert outcome("as in the paper", {"annealing": reached}, positions=8) == UNDECIDED
    assert outcome("as in the paper", {"annealing": short_of_it}) == UNDECIDED


def test_our_variant_is_judged_apart():
    slow = {"annealing-fast": (2000, 1500, 400, 240, 230, 230)}
    assert outcome("In the end", slow) == HOLDS
    assert outcome("In the end", slow, scope="our variants") == FAILS


def test_the_interval_is_students():
    values = [3.0, 4.5, 9.0]
    assert interval(values)[1:] == pytest.approx(stats.t.interval(0.95, 2, np.mean(values), stats.sem(values)))


def test_both_intervals_cover_their_truth_95_times_in_100():
    generator, covered = np.random.default_rng(0), []
    for _ in range(1000):
        effects = generator.normal(0, 0.2, 8)
        ratio = mean_ratio(np.exp, {seed: generator.normal(effects, 0.1) for seed in range(2)})
        truths = (ratio.by_position, 1), (ratio.by_seed, np.exp(effects.mean()))
        covered.append([bounds.low < truth < bounds.high for bounds, truth in truths])
    assert np.mean(covered, 0) == pytest.approx([0.95, 0.95], abs=0.02)


def test_a_schedules_progress_is_its_rungs_kept_states():
    def history(seconds, errors):
        column = np.array(errors, float)[:, None]
        return History(np.array(seconds), np.array(seconds, float), column, column, column, column)

    run = Progress.of([history([1, 10], [90, 50]), history([10, 50, 100], [900, 40, 45])], [41])
    assert run.validation.ravel().tolist() == [90, 50, 40]
    assert run.at(10**0.5) == pytest.approx((90 * 50) ** 0.5)
    assert run.time_to_settle(0.125) == pytest.approx((10 * 100) ** 0.5)


@pytest.mark.parametrize(
    ("metric", "ours", "theirs", "short", "expected"),
    [
        ("mse", 229, 253, False, "better"),
        ("mse", 260, 253, False, "matches"),
        ("mse", 449, 349, False, "worse"),
        ("mse", 449, 349, True, "too short to tell"),
        ("psnr", 24.5, 24.2, True, "better"),
        ("psnr_hvs", 20, 22, False, "not comparable"),
        ("ssim", 0.7, 0.794, False, "worse"),
    ],
)
def test_a_cell_of_table_1(metric, ours, theirs, short, expected):
    assert reproduction.outcome(metric, ours, theirs, short) == expected
