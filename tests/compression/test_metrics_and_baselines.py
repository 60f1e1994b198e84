import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.fft import dctn
from skimage import data, metrics

from annealab.datasets.blocks import cut
from annealab.studies.compression.baselines import BASELINES
from annealab.studies.compression.metrics import JPEG_LUMINANCE, measure

IMAGES = cut(data.astronaut()[None], 32)
TRAIN, HELD_OUT = IMAGES[::2], IMAGES[1::2]
LUMA = np.array([0.299, 0.587, 0.114])


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(seed=st.integers(0, 1000), noise=st.integers(1, 255), count=st.integers(1, 5))
def test_metrics_match_scikit_image_and_scipy(seed, noise, count):
    generator = np.random.default_rng(seed)
    x = generator.choice(IMAGES, count)
    y = np.clip(x + generator.integers(-noise, noise + 1, x.shape), 0, 255).astype(np.uint8)
    spectra = dctn(((x - y.astype(float)) @ LUMA).reshape(-1, 4, 8, 4, 8), axes=(2, 4), norm="ortho")
    weighted = np.square(spectra * (25.735088 / JPEG_LUMINANCE)[:, None]).mean()
    scores = measure(x, y)
    assert scores.mse == pytest.approx(metrics.mean_squared_error(x, y))
    assert scores.psnr == pytest.approx(metrics.peak_signal_noise_ratio(x, y))
    assert scores.psnr_mean == pytest.approx(np.mean(list(map(metrics.peak_signal_noise_ratio, x, y, strict=True))))
    assert scores.psnr_hvs == pytest.approx(10 * np.log10(255**2 / weighted), abs=1e-4)
    similarities = [
        metrics.structural_similarity(*pair, data_range=255, channel_axis=2) for pair in zip(x, y, strict=True)
    ]
    assert scores.ssim == pytest.approx(np.mean(similarities), abs=1e-6)


def test_psnr_hvs_matches_its_reference_package():
    package = pytest.importorskip("psnr_hvsm")
    x, y = IMAGES[100], IMAGES[101]
    assert measure(x[None], y[None]).psnr_hvs == pytest.approx(
        package.psnr_hvs_hvsm(x @ LUMA / 255, y @ LUMA / 255)[0], abs=1e-3
    )


def test_metrics_at_the_extremes_are_finite():
    black, white = np.zeros((1, 32, 32, 3), np.uint8), np.full((1, 32, 32, 3), 255, np.uint8)
    assert measure(white, white) == pytest.approx((0, 83.005, 83.005, 1, 83.005), abs=1e-3)
    assert measure(black, white).ssim == pytest.approx(
        metrics.structural_similarity(black[0], white[0], channel_axis=2)
    )


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_keeps_to_its_bits_and_gains_with_them(name):
    errors, test = [], np.tile(HELD_OUT, (3, 1, 1, 1))[:333]
    for bpp in (0.75, 1.5, 3):
        decoded, size = BASELINES[name](test, test, bpp, 1)
        assert 8 * size / (1024 * len(test)) == pytest.approx(bpp, rel=0.12 if name in ("jpeg", "webp") else 0)
        errors.append(measure(test, decoded).mse)
    assert 0.15 * test.var() > errors[0] > errors[1] > errors[2]


@pytest.mark.parametrize("name", ["jpeg", "webp"])
@pytest.mark.parametrize("bpp", [3, 1.5, 0.75])
def test_a_standard_codec_spends_its_bits_on_pictures_unlike_the_training_ones(name, bpp):
    noise = np.random.default_rng(0).integers(0, 256, (64, 32, 32, 3), np.uint8)
    for train in (noise, noise // 64):
        assert 0.9 * bpp < 8 * BASELINES[name](train, HELD_OUT, bpp, 1)[1] / HELD_OUT[..., 0].size <= bpp


def test_block_means_are_block_means():
    decoded, _ = BASELINES["block-means"](TRAIN, HELD_OUT, 1.5, 1)
    np.testing.assert_array_equal(decoded[:, 0, 0], np.floor(HELD_OUT[:, :4, :4].mean((1, 2)) + 0.5))


@pytest.mark.parametrize("name", BASELINES)
def test_a_baseline_copes_with_one_flat_image(name):
    flat = np.full((1, 32, 32, 3), 200, np.uint8)
    assert np.abs(BASELINES[name](flat, flat, 1.5, 1)[0] - flat.astype(int)).max() < 30
