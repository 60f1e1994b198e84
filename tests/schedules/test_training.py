import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import roc_auc_score

from annealab.errors import AnnealabError
from annealab.studies.schedules import sweep as sweeping
from annealab.studies.schedules.architecture import Architecture
from annealab.studies.schedules.curves import Curve, target_of
from annealab.studies.schedules.device import use_device
from annealab.studies.schedules.networks import dropout_mask
from annealab.studies.schedules.plateau import Plateau
from annealab.studies.schedules.published import PARAMETERS
from annealab.studies.schedules.rates import rate_factors
from annealab.studies.schedules.sweep import Policy, Trial, sweep
from annealab.studies.schedules.training import Examples, Learner

NETWORK = Architecture.of("iris", [6])
ADAM = Learner(NETWORK, "adam", 25, 3, 0.25, "cpu")


@pytest.fixture(scope="module")
def flowers():
    samples, labels = load_iris(return_X_y=True)
    samples = (samples - samples.mean(0)).astype(np.float32)
    return [jax.device_put(Examples(samples[start::2], labels[start::2])) for start in (0, 1)]


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        ("constant", [1, 1, 1, 1]),
        ("linear", [1, 0.75, 0.5, 0.25]),
        ("exponential", [1, 0.1, 0.01, 0.001]),
        ("cosine", [1, 0.25, 0.25, 1]),
    ],
)
def test_the_schedules(schedule, factors):
    assert rate_factors(schedule, 4, exponential_end=1e-4, cosine_period=3) == pytest.approx(factors)


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_plateau_lowers_or_raises_the_rate(factor):
    rule, scales = Plateau(patience=2, factor=factor), []
    for loss in [5, 4, 4, 3, 3.5, 3, 3.2, 3.1, 2]:
        rule = rule.after(np.float32(loss))
        scales.append(float(rule.scale))
    assert scales == [factor**changes for changes in [0, 0, 0, 0, 0, 1, 1, 2, 2]]


def numpy_gradient(parameters, samples, labels, mask):
    first, bias, last = parameters
    hidden = np.maximum(samples @ first + bias, 0) * mask
    error = (softmax(hidden @ last, axis=1) - np.eye(3)[labels]) / len(labels)
    back = error @ last.T * mask * (hidden > 0)
    return [samples.T @ back, back.sum(0), hidden.T @ error]


def numpy_direction(optimiser, gradients):
    """The textbook update, from all of one parameter's gradients so far."""
    gradients, count = np.array(gradients), len(gradients)

    def decayed(values, decay):
        return np.tensordot(decay ** np.arange(count)[::-1], values, 1)

    match optimiser:
        case "momentum":
            return decayed(gradients, 0.9)
        case "adagrad":
            return gradients[-1] / np.sqrt(0.1 + decayed(gradients**2, 1) + 1e-7)
        case "rmsprop":
            return gradients[-1] / np.sqrt(0.1 * decayed(gradients**2, 0.9) + 1e-8)
        case "adam":
            mean = 0.1 * decayed(gradients, 0.9) / (1 - 0.9**count)
            return mean / (np.sqrt(0.001 * decayed(gradients**2, 0.999) / (1 - 0.999**count)) + 1e-8)
    return gradients[-1]


@pytest.mark.parametrize("optimiser", ["descent", "sgd", "momentum", "adagrad", "rmsprop", "adam"])
def test_training_matches_plain_numpy(optimiser, flowers):
    rates = np.float32([0.05, 0.02, 0.04])
    trial = Trial(Learner(NETWORK, optimiser, 25, 3, 0.25, "cpu"), [4], {"only": Policy(rates)})
    start, draws = trial.first_states(), trial.draws(range(3), 75)
    end, record = trial.learner.advance(start, rates[None], draws, *flowers)

    (samples, labels), (test_samples, test_labels) = jax.device_get(flowers)
    parameters, gradients = [array[0, 0].astype(float) for array in start.parameters], []
    for rate, batches, salts in zip(rates, draws.batches[0], draws.salts[0], strict=True):
        assert sorted(batches.ravel()) == list(range(75))
        masks = np.array([dropout_mask(salt, (25, 6), 0.25) for salt in salts])
        if optimiser == "descent":
            batches, masks = batches.reshape(1, 75), masks.reshape(1, 75, 6)
        for batch, mask in zip(batches, masks, strict=True):
            gradients.append(numpy_gradient(parameters, samples[batch], labels[batch], mask))
            for parameter, history in zip(parameters, zip(*gradients, strict=True), strict=True):
                parameter -= rate * numpy_direction(optimiser, history)

    for found, expected in zip(end.parameters, parameters, strict=True):
        np.testing.assert_allclose(found[0, 0], expected, atol=2e-5)
    scores = softmax(np.maximum(test_samples @ parameters[0] + parameters[1], 0) @ parameters[2], axis=1)
    auc = sweeping.macro_auc(np.asarray(record.margins[0, 0, -1]), test_labels)
    assert auc == pytest.approx(roc_auc_score(test_labels, scores, multi_class="ovr"), abs=1e-3)


def trials(second):
    policies = {"constant": Policy(np.full(40, 0.05)), "second": second}
    return [Trial(ADAM, (0, 1), policies)]


@pytest.fixture
def short_strides(monkeypatch):
    monkeypatch.setattr(sweeping, "_DENSE_STRIDE", 10)
    monkeypatch.setattr("annealab.store.checkpoints.PERIOD_SECONDS", 0)


def test_a_killed_sweep_resumes_to_the_same_bits_on_any_threads(flowers, tmp_path_factory, monkeypatch, short_strides):
    work = trials(Policy(np.full(40, 0.05), plateau_patience=3, plateau_factor=0.5))
    whole = sweep(work, *flowers, tmp_path_factory.mktemp("whole"), threads=2)
    assert whole["6", 1, "second"].rate[-1] < 0.02  # the plateau rule's state is in play

    advance, calls, scratch = Learner.advance, [], tmp_path_factory.mktemp("killed")

    def mortal(*arguments):
        calls.append(1)
        if len(calls) == 7:
            raise KeyboardInterrupt
        return advance(*arguments)

    monkeypatch.setattr(Learner, "advance", mortal)
    with pytest.raises(KeyboardInterrupt):
        sweep(work, *flowers, scratch, threads=1)
    np.testing.assert_equal(sweep(work, *flowers, scratch, threads=1), whole)
    assert len(calls) == 8 + 1  # only the stride that was cut short is repeated


def test_schedules_share_a_start_and_a_diverged_one_harms_no_other(flowers, tmp_path_factory, short_strides):
    calm = sweep(trials(Policy(np.full(40, 0.05))), *flowers, tmp_path_factory.mktemp("calm"), 1)
    explosion = Policy(np.where(np.arange(40) == 15, 1e30, 0.05))
    wild = sweep(trials(explosion), *flowers, tmp_path_factory.mktemp("wild"), 1)
    constant, diverged = wild["6", 0, "constant"], wild["6", 0, "second"]
    np.testing.assert_array_equal(constant.auc, calm["6", 0, "constant"].auc)
    np.testing.assert_array_equal(diverged.auc[:15], constant.auc[:15])
    assert diverged.diverged and np.isnan(diverged.auc[15:]).all()
    assert not constant.diverged and constant.auc[-1] > 0.97
    assert constant.auc[0] != wild["6", 1, "constant"].auc[0]


def test_runs_in_step_as_on_a_gpu_follow_the_same_curves_as_runs_alone(tmp_path_factory):
    """The GPU's formulation runs on the CPU here."""
    digits = load_digits()
    images = np.pad(np.kron(digits.images * 15, np.ones((3, 3))), [(0, 0), (2, 2), (2, 2)]).astype(np.uint8)
    splits = [jax.device_put(Examples(images[rows], digits.target[rows])) for rows in (slice(63), slice(63, 200))]
    policies = {"slow": Policy(np.full(2, 0.02)), "quick": Policy(np.full(2, 0.2))}
    alone, in_step = (
        Trial(Learner(Architecture.of("mnist", [4, 3]), "sgd", 15, 4, 0.25, device), [0, 1, 2], policies)
        for device in ("cpu", "cuda")
    )
    assert (len(alone.bundles()), len(in_step.bundles())) == (6, 1)
    expected, found = (sweep([trial], *splits, tmp_path_factory.mktemp("runs"), 1) for trial in (alone, in_step))
    assert len({curve.auc[-1] for curve in expected.values()}) == 6
    for key, curve in expected.items():
        np.testing.assert_allclose(found[key], curve, atol=3e-4)


@given(st.sampled_from(list(PARAMETERS["mnist"])), st.integers(1, 12), st.integers(1, 8))
def test_a_gpus_bundles_hold_each_run_once_and_fit_the_limit(widths, seeds, policies):
    learner = Learner(Architecture.of("mnist", widths), "adam", 50, 2, 0.5, "cuda")
    trial = Trial(learner, range(seeds), {str(index): Policy(np.ones(1)) for index in range(policies)})
    assert sorted(key for bundle in trial.bundles() for key in bundle.keys) == sorted(trial.keys)
    assert max(len(bundle.keys) for bundle in trial.bundles()) <= learner.in_step


@pytest.mark.parametrize(
    ("auc", "target", "reach", "stay"),
    [
        ([0.5, 0.9, 0.8], 0.9, 2, None),
        ([0.5, 0.95, 0.8, 0.9, 0.9], 0.9, 2, 4),
        ([0.5, 0.8, 0.89], 0.9, None, None),
        ([1, 1, 1], 1, 1, 1),  # saturated
        ([0.95, np.nan, np.nan], 0.9, 1, None),
        ([1, 1, 1], np.nan, None, None),  # no target
    ],
)
def test_the_measures(auc, target, reach, stay):
    run = Curve(np.array(auc), np.ones(len(auc)))
    assert (run.epochs_to_reach(target), run.epochs_to_stay(target)) == (reach, stay)


def test_the_target_is_the_median_end_of_the_runs_that_did_not_diverge():
    runs = [Curve(np.array([1, end]), np.ones(2)) for end in (np.nan, 0.5, 0.9, 0.95)]
    assert target_of(runs) == 0.9
    assert np.isnan(target_of(runs[:1]))


def test_a_missing_gpu_is_an_error_and_not_a_run_on_the_cpu():
    with pytest.raises(AnnealabError, match="device=cuda, but JAX cannot use it"):
        use_device("cuda")  # this process is already bound to the CPU
    use_device("cpu")
