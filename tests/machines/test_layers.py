import numpy as np
import pytest
from skimage import data

from annealab import modelfile
from annealab.bpp import BENEATH, BPPS
from annealab.codec.loading import load_model
from annealab.datasets.blocks import cut
from annealab.errors import AnnealabError
from annealab.machines.layers import Patches, train_network
from annealab.machines.network import Network
from annealab.machines.patches import BASIS, to_images, to_patches
from annealab.machines.trainer import load_trainer
from annealab.machines.training import Execution
from oracles import SETTINGS, states

IMAGES = cut(data.astronaut()[None], 32)
TRAIN, HELD_OUT = IMAGES[::2], IMAGES[1::2]


def test_patches_are_numbered_row_by_row_and_join_again():
    patches = to_patches(IMAGES)
    np.testing.assert_array_equal(patches[8 * 2 + 5, 7], IMAGES[7, 8:12, 20:24].ravel().astype(int) - 128)
    np.testing.assert_array_equal(to_images(patches), IMAGES)


def test_the_basis_is_orthogonal():
    assert np.count_nonzero(BASIS @ BASIS.T) == 48


@pytest.fixture(scope="module", params=["annealing-fast", "adam"])
def networks(request):
    trainer, trained = load_trainer(request.param), {}
    iterations = 3000 if request.param == "annealing-fast" else 200
    chosen = trainer.Settings(iterations=iterations, weigh_bits=trainer.weighs_bits, **SETTINGS[request.param])
    patches = Patches([to_patches(TRAIN), to_patches(HELD_OUT)], range(64))
    for bpp in BPPS:
        lower = trained[BENEATH[bpp]][0].lower if bpp in BENEATH else None
        trained[bpp] = train_network(trainer, chosen, patches, bpp, 0, Execution(), lower)
    return trained


@pytest.mark.parametrize("bpp", BPPS)
def test_a_saved_network_spends_its_bits_and_gives_its_validation_error(networks, bpp, tmp_path):
    network, fit = networks[bpp]
    modelfile.write(tmp_path / "model.npz", network.kind, network.arrays())
    codes = network.encode(HELD_OUT, 1)
    decoded = load_model(tmp_path / "model.npz").decode(codes, 2)
    assert 8 * codes.nbytes == bpp * 1024 * len(HELD_OUT)
    assert np.square(decoded - HELD_OUT.astype(float)).mean() == pytest.approx(fit.points[-1].best_validation_mse)
    assert fit.points[-1].best_validation_mse < 0.4 * HELD_OUT.var()


@pytest.mark.parametrize("stored", [False, True])
def test_two_layers_match_numpy(networks, stored):
    """Stored models may have a linear decoder, and a level for each bit."""
    network, _ = networks[0.75]
    assert network.upper.logistic
    if stored:
        levels = np.random.default_rng(0).integers(1, 128, (32, 48), np.int8)
        network = Network.from_arrays(network.arrays() | {"levels": levels, "logistic": np.zeros(1, np.int8)})
    lower, (upper, levels, logistic) = network.lower, network.upper
    patches, pair = to_patches(HELD_OUT), 5
    bits = np.hstack([states(patches[p], lower.weights[p], lower.thresholds[p]) for p in (10, 11)])
    top = states(bits * levels[pair], upper.weights[pair], upper.thresholds[pair])
    field = np.clip(np.floor((top @ upper.weights[pair, :-1] + upper.weights[pair, -1]) / 256 + 0.5), -128, 127)
    expected = np.rint(64 * (np.tanh(field / 16) if logistic else np.clip(field / levels[pair], -1, 1))) / 64
    pixels = np.floor((expected[:, 24:] @ lower.weights[11, :-1] + lower.weights[11, -1]) / 256 + 0.5)
    decoded = to_patches(network.decode(network.encode(HELD_OUT, 1), 1))
    np.testing.assert_array_equal(decoded[11], np.clip(pixels, -128, 127))


@pytest.mark.parametrize(
    "damage",
    [
        {"weights": np.zeros((64, 25, 47), np.int32)},
        {"weights": np.full((64, 25, 48), 2**30, np.int32)},
        {"thresholds": np.zeros((64, 24))},
        {"levels": np.zeros((32, 48), np.int8)},
        {"upper_thresholds": np.zeros((32, 23), np.int32)},
        {"stranger": np.zeros(1)},
    ],
)
def test_a_damaged_network_is_refused(networks, damage):
    with pytest.raises(AnnealabError, match="damaged"):
        Network.from_arrays(networks[0.75][0].arrays() | damage)
