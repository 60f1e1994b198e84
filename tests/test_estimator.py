import re
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

from annealab import modelfile
from annealab.errors import AnnealabError
from annealab.estimator import CONTROLS, BoltzmannCoder
from annealab.machines import subspace
from user_files import CLIMB

DIGITS = load_digits().data
TRAINERS = ("annealing-fast", "adam", "annealing", "genetic")
ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(trainer):
    results = check_estimator(BoltzmannCoder(3, trainer=trainer, iterations=50))
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_defaults_learn_digits(trainer):
    coder = BoltzmannCoder(trainer=trainer).fit(DIGITS[:600])
    held_out = DIGITS[600:]
    error = np.square(coder.inverse_transform(coder.transform(held_out)) - held_out).mean()
    assert coder.score(held_out) == pytest.approx(-error)
    assert error < 0.65 * held_out.var(0).mean()


@pytest.mark.parametrize("control", CONTROLS)
def test_a_control_learns_and_differs_from_its_trainer(control):
    names = (control, CONTROLS[control][0])
    own, plain = (BoltzmannCoder(trainer=name, iterations=3000).fit(DIGITS[:600]).score(DIGITS) for name in names)
    assert own != plain
    assert -own < 0.9 * DIGITS.var(0).mean()


@pytest.mark.parametrize(("factor", "offset"), [(2.0**-40, 0), (2.0**50, 0), (1, 2.0**20)])
def test_the_datas_units_do_not_matter(factor, offset):
    plain, moved = DIGITS[:256], DIGITS[:256] * factor + offset
    coders = [BoltzmannCoder(iterations=5000).fit(rows) for rows in (plain, moved)]
    np.testing.assert_array_equal(coders[0].transform(plain), coders[1].transform(moved))


def test_each_feature_may_have_its_own_unit():
    wine, cultivars = load_wine(return_X_y=True)
    rescaled = wine * 2.0 ** np.arange(-30, 35, 5)
    codes = [BoltzmannCoder(8).fit_transform(rows) for rows in (wine, rescaled)]
    np.testing.assert_array_equal(*codes)
    assert cross_val_score(make_pipeline(BoltzmannCoder(8), LogisticRegression()), wine, cultivars).mean() > 0.9


def test_same_units_lowers_the_error_in_them():
    wine = load_wine().data
    assert BoltzmannCoder(8, same_units=True).fit(wine).score(wine) > BoltzmannCoder(8).fit(wine).score(wine) / 2


@pytest.mark.parametrize("same_units", [False, True])
@pytest.mark.parametrize(("column", "stray"), [(0, 9999), (20, 9999), (20, -1e30)])  # the first column is constant
def test_a_stray_value_costs_the_other_rows_nothing(same_units, column, stray):
    spoilt = DIGITS.copy()
    spoilt[5, column] = stray
    clean, found = (BoltzmannCoder(iterations=100_000, same_units=same_units).fit(rows) for rows in (DIGITS, spoilt))
    assert found.scale_ == pytest.approx(clean.scale_, rel=0.01)
    assert found.score(DIGITS) == pytest.approx(clean.score(DIGITS), rel=0.05)


def test_rare_values_are_not_taken_for_stray_ones():
    counts = sparse.random_array((5000, 30), density=0.004, rng=0) * 50
    coder = BoltzmannCoder(2, iterations=10).fit(counts)
    assert (counts.max(0).toarray() - coder.mean_) * coder.scale_ == pytest.approx(np.full(30, 127))


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_input_gives_what_dense_input_does(kind):
    dense, found = (BoltzmannCoder(iterations=5000).fit(rows) for rows in (DIGITS, kind(DIGITS)))
    np.testing.assert_array_equal(found.transform(kind(DIGITS)), dense.transform(DIGITS))
    assert found.score(kind(DIGITS)) == dense.score(DIGITS)


@pytest.mark.parametrize("kind", [np.int64, np.int32, np.uint8])
def test_numpys_integers_serve_as_parameters(kind):
    plain, found = (
        BoltzmannCoder(of(4), trainer="adam", iterations=of(200), settings={"batch": of(20)}, random_state=of(3))
        for of in (int, kind)
    )
    np.testing.assert_array_equal(found.fit_transform(DIGITS), plain.fit_transform(DIGITS))


WIDE = np.kron(load_digits().images, np.ones((2, 2))).reshape(-1, 256) + np.random.default_rng(0).normal(
    size=(1797, 256)
)


def test_the_directions_are_the_principal_ones_on_any_number_of_threads():
    samples = np.rint(6 * (WIDE - WIDE.mean(0))).astype(np.int8)
    found, coordinates = subspace.reduce(samples, 20, 2**40)
    kept = np.square(coordinates / found.scale).sum() / len(samples)
    assert kept == pytest.approx(PCA(20).fit(samples).explained_variance_.sum(), rel=0.01)
    with threadpool_limits(1):
        np.testing.assert_array_equal(subspace.reduce(samples, 20, 2**40)[1], coordinates)


@pytest.mark.parametrize("trainer", ["annealing-fast", "adam-reconstruction"])
def test_wide_data_lose_nothing_in_their_principal_directions(trainer):
    whole, reduced = (
        BoltzmannCoder(8, trainer=trainer, iterations=10000, n_directions=count).fit(WIDE) for count in (None, "auto")
    )
    assert reduced.components_.shape == (8, 256)
    assert whole.score(WIDE) != reduced.score(WIDE) > 1.03 * whole.score(WIDE)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_wide_flat_and_tiny_data(trainer):
    wide = np.random.default_rng(0).choice([-1, 1], (50, 1)) * np.ones(4096)
    for rows in (wide, np.ones((5, 3)), np.ones((5, 300)), np.array([[1.0, 2.0]])):
        coder = BoltzmannCoder(2, trainer=trainer, iterations=100).fit(rows)
        assert -1.1 < coder.score(rows) <= 0


@pytest.mark.parametrize(
    ("parameters", "rows", "message"),
    [
        ({}, np.zeros((2, 4097)), "4,096 features"),
        ({}, np.array([[1e308], [-1e308]]), "rescale"),
        ({"patches": True}, np.zeros((2, 5)), "48 features"),
        ({"n_directions": 6}, np.zeros((2, 5)), "at most the 5 features"),
        ({"trainer": "anealing"}, np.zeros((2, 5)), "allowed: adam"),
        ({"settings": {"hott": 1}}, np.zeros((2, 5)), "did you mean hot"),
        ({"n_components": 0}, np.zeros((2, 5)), "^n_components: .* greater than or equal to 1"),
        ({"n_components": 2.5}, np.zeros((2, 5)), "^n_components: .* integer"),
        ({"iterations": 0}, np.zeros((2, 5)), "^iterations: .* greater than or equal to 1"),
        ({"settings": "hot"}, np.zeros((2, 5)), "^settings: .* dictionary"),
        ({"validation_fraction": 1}, np.zeros((2, 5)), "^validation_fraction: .* less than 1"),
        ({"device": "gpu"}, np.zeros((2, 5)), "^device: .* 'auto', 'cpu' or 'cuda'"),
    ],
)
def test_bad_input_is_named(parameters, rows, message):
    with pytest.raises(AnnealabError, match=message):
        BoltzmannCoder(**parameters).fit(rows)


def test_saving_keeps_everything(tmp_path):
    coder = BoltzmannCoder(np.int64(5), iterations=2000, settings={"decay": 0.1}).fit(DIGITS)
    coder.save(tmp_path / "coder")
    loaded = BoltzmannCoder.load(tmp_path / "coder")
    assert (loaded.get_params(), loaded.curve_, loaded.score(DIGITS)) == (
        coder.get_params(),
        coder.curve_,
        coder.score(DIGITS),
    )

    kind, arrays = modelfile.read(tmp_path / "coder")
    for damage in ({"mean": np.zeros(3)}, {"scale": np.array(0.0)}, {"about": np.zeros(4, np.uint8)}):
        modelfile.write(tmp_path / "damaged", kind, arrays | damage)
        with pytest.raises(AnnealabError, match="damaged"):
            BoltzmannCoder.load(tmp_path / "damaged")


def test_saving_replaces_no_other_kind_of_file(tmp_path):
    np.savez(tmp_path / "data.npz", X=DIGITS)
    with pytest.raises(AnnealabError, match="exists and is not an annealab model"):
        BoltzmannCoder(2, iterations=5).fit(DIGITS).save(tmp_path / "data.npz")
    assert list(np.load(tmp_path / "data.npz")) == ["X"]


def test_a_file_of_each_version_still_opens():
    coder = BoltzmannCoder.load(ROOT / "tests/codec/released/estimator-v1.npz")
    assert coder.score(DIGITS) == pytest.approx(-11.8411914773, abs=1e-9)
    assert coder.same_units  # so that fitting it again keeps to what it was
    coder = BoltzmannCoder.load(ROOT / "tests/codec/released/estimator-v2.npz")
    assert coder.score(load_wine().data) == pytest.approx(-3513.3417885, abs=1e-6)


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for example in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL):
        exec(example, scope)
    assert scope["search"].best_score_ > 0.7
    assert scope["quick"].score(DIGITS) > -0.45 * DIGITS.var(0).mean()


@pytest.mark.parametrize(("row_count", "centre"), [(40, 100), (10, -30), (6, 15)])
def test_grid_covers_rare_cluster_but_not_one_outlier(row_count, centre):
    samples = np.random.default_rng(0).normal(size=(5000, 8))
    samples[:row_count] += centre
    samples[-1, 3] = 1e9
    coder = BoltzmannCoder(16, iterations=1).fit(samples)
    assert 127 / coder.scale_ == pytest.approx(np.abs(samples[:row_count] - coder.mean_).max(0))


def test_rare_cluster_is_restored():
    samples = np.random.default_rng(0).normal(size=(5000, 8))
    samples[:40] += 100
    coder = BoltzmannCoder(16).fit(samples)
    assert coder.inverse_transform(coder.transform(samples[:40])).mean() == pytest.approx(100, rel=0.1)


def test_heavy_tail_is_no_cluster():
    samples = np.random.default_rng(0).standard_cauchy((100_000, 2))
    assert (127 / BoltzmannCoder(2, iterations=1).fit(samples).scale_ < 400).all()


def test_user_file_serves_as_trainer(write_file):
    file = write_file(CLIMB)
    options = {"trainer": str(file), "settings": {"step": 0.5, "population": 20}}
    short, long = (BoltzmannCoder(4, iterations=count, **options).fit(DIGITS) for count in (7, 4000))
    assert long.score(DIGITS) > 0.9 * short.score(DIGITS)
