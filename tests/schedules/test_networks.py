import os
import subprocess
import sys
from functools import partial

import jax
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from annealab.studies.schedules.architecture import Architecture
from annealab.studies.schedules.auc import macro_auc, margins
from annealab.studies.schedules.networks import dropout_mask, he_normal, logits
from annealab.studies.schedules.published import PARAMETERS


@pytest.mark.parametrize(
    ("data", "counts"), [("mnist", [106506, 48928, 21404, 7740, 2860]), ("iris", [11072, 3114, 787, 242, 92])]
)
def test_the_networks_have_the_published_parameter_counts(data, counts):
    starts = [he_normal(Architecture.of(data, widths), np.random.default_rng(0)) for widths in PARAMETERS[data]]
    assert [sum(array.size for array in start) for start in starts] == counts
    assert list(PARAMETERS[data].values()) == counts


def test_the_start_is_he_normal():
    _, _, kernel, bias, weights, _ = he_normal(Architecture.of("mnist", [64, 128]), np.random.default_rng(0))
    assert kernel.var() == pytest.approx(2 / (9 * 64), rel=0.03)
    assert weights.var() == pytest.approx(2 / 3200, rel=0.03)
    assert not bias.any()


def textbook_logits(parameters, images, mask):
    hidden = images[..., None] / 255
    for kernel, bias in (parameters[:2], parameters[2:4]):
        hidden = jax.lax.conv_general_dilated(hidden, kernel, (1, 1), "VALID", None, None, ("NHWC", "HWIO", "NHWC"))
        hidden = jax.nn.relu(hidden + bias)
        hidden = jax.lax.reduce_window(hidden, -np.inf, jax.lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
    return (hidden.reshape(len(images), -1) * mask) @ parameters[4] + parameters[5]


def ours_and_the_textbooks(device, widths, count, seed):
    """Of each, the outputs and their gradient. Blank patches make pooling meet ties, and dropout is in play."""
    rng, network = np.random.default_rng(seed), Architecture.of("mnist", widths)
    parameters = [rng.normal(0, 0.3, shape).astype(np.float32) for shape in network.shapes]
    ink = np.kron(rng.random((count, 4, 4)) < np.linspace(1, 0, count)[:, None, None], np.ones((7, 7), np.uint8))
    images = rng.integers(256, size=(count, 28, 28), dtype=np.uint8) * ink
    mask = dropout_mask(np.uint32(seed), (count, network.features), 0.5)
    weights = rng.normal(size=(count, 10)).astype(np.float32)

    @partial(jax.jit, static_argnums=0)
    def value_and_gradient(function, parameters, images):
        outputs, pull_back = jax.vjp(lambda p: function(p, images, mask), parameters)
        return [outputs, *pull_back(weights)[0]]

    return [
        value_and_gradient(each, parameters, images) for each in (partial(logits, network, device), textbook_logits)
    ]


@pytest.mark.parametrize(
    ("device", "widths", "count"),
    [("cpu", (3, 2), 1), ("cpu", (16, 32), 4), ("cpu", (37, 17), 7), ("cpu", (7, 260), 2), ("cuda", (5, 3), 4)],
)
def test_the_fast_convolutions_match_the_textbook_in_value_and_gradient(device, widths, count):
    """The GPU's formulation runs on the CPU here."""
    for found, expected in zip(*ours_and_the_textbooks(device, widths, count, seed=1), strict=True):
        assert np.abs(expected).max() > 0
        np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


def test_the_kernels_give_the_same_bits_with_narrower_vectors():
    code = """if True:
        import hashlib, jax, numpy as np
        from annealab.studies.schedules.cpu_convolution import features
        rng = np.random.default_rng(0)
        shapes = (3, 26, 26), (3, 5, 5, 19), (3, 3, 1, 21), (21,), (3, 3, 21, 19), (19,)
        images, slopes, *parameters = (rng.normal(size=shape).astype(np.float32) for shape in shapes)
        outputs, pull_back = jax.vjp(lambda p: features(images, p), parameters)
        print(hashlib.sha256(b"".join(np.asarray(x).tobytes() for x in (outputs, *pull_back(slopes)[0]))).hexdigest())
    """
    plain = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    digests = [subprocess.check_output([sys.executable, "-c", code], env=os.environ | env) for env in ({}, plain)]
    assert digests[0] == digests[1]


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    masks = np.asarray(jax.vmap(lambda salt: dropout_mask(salt, (200, 100), 0.25))(np.uint32([7, 8])))
    assert np.unique(masks) == pytest.approx([0, 4 / 3])
    assert (masks == 0).mean() == pytest.approx(0.25, abs=0.01)
    for a, b in [(masks[0], masks[1]), (masks[:, 1:], masks[:, :-1]), (masks[..., 1:], masks[..., :-1])]:
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.03


@pytest.mark.parametrize(("samples", "classes"), [(40, 3), (620, 10)])
def test_the_auc_is_scikit_learns_macro_one_vs_rest(samples, classes):
    rng = np.random.default_rng(2)
    labels = rng.integers(classes, size=samples)
    outputs = (rng.normal(size=(samples, classes)) + np.eye(classes)[labels]).astype(np.float32)
    outputs[::4] = outputs[0]  # ties
    expected = roc_auc_score(labels, softmax(outputs.astype(float), axis=1), multi_class="ovr", average="macro")
    assert macro_auc(np.asarray(jax.jit(margins)(outputs, labels)), labels) == pytest.approx(expected, abs=1e-5)


def test_confident_outputs_do_not_round_to_ties():
    outputs, labels = np.float32([[90, 0], [60, 0], [40, 0], [30, 0]]), np.array([0, 0, 1, 1])
    assert macro_auc(np.asarray(jax.jit(margins)(outputs, labels)), labels) == 1
