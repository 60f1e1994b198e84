import itertools
import shutil

import numpy as np
import pytest
from PIL import Image
from skimage.metrics import peak_signal_noise_ratio

from annealab import modelfile
from annealab.cli import main
from annealab.codec import catalogue, coding, ramps
from annealab.codec.commands import decode, encode
from annealab.errors import AnnealabError
from annealab.machines.network import Network
from annealab.machines.stack import Machines


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


@pytest.fixture
def file(photograph):
    path = photograph.with_suffix(".anl")
    encode(photograph, path, 3, None)
    return path


@pytest.mark.parametrize(
    ("bpp", "size", "least"),
    [(3, 80 * 104 * 3 // 8, 34), (None, 80 * 112 * 3 // 16, 30), (0.75, 80 * 112 * 3 // 32, 26)],
)
def test_round_trip(photograph, tmp_path, capsys, bpp, size, least):
    file, back = tmp_path / "file", tmp_path / "back.png"
    encode(photograph, file, bpp, None)
    decode(file, back, None)
    psnr = peak_signal_noise_ratio(pixels(photograph), pixels(back))
    assert psnr > least
    assert file.stat().st_size == size + 37
    bpp = 8 * (size + 37) / (75 * 101)
    assert capsys.readouterr().out == f"{file}: {size + 37} bytes, {bpp:.3f} bits a pixel, PSNR {psnr:.2f} dB\n"


@pytest.mark.parametrize("size", [(1, 1), (1, 70), (33, 2), (16, 16)])
def test_any_size(tmp_path, size):
    image, file, back = (tmp_path / name for name in ("in.png", "file", "back.png"))
    Image.new("RGB", size, (200, 90, 40)).save(image)
    encode(image, file, 3, None)
    decode(file, back, None)
    np.testing.assert_allclose(pixels(back), pixels(image), atol=0)


def test_a_network_as_the_model(photograph, tmp_path):
    random = np.random.default_rng(0)
    network = Network(Machines(random.integers(-500, 500, (64, 25, 48), np.int32), np.zeros((64, 24), np.int32)))
    model, file, back = (tmp_path / name for name in ("model.npz", "file", "back.png"))
    modelfile.write(model, network.kind, network.arrays())
    encode(photograph, file, None, model)
    decode(file, back, model)
    assert file.stat().st_size == 96 * 128 * 3 // 16 + 37
    block = np.s_[32:64, 64:96]
    expected = network.decode(network.encode(pixels(photograph)[block][None], 1), 1)[0]
    np.testing.assert_array_equal(pixels(back)[block], expected)


@pytest.mark.parametrize("suffix", [".BMP", ".ppm", ".tif", ".webp"])
def test_lossless_formats_agree(file, suffix):
    for path in (reference := file.with_name("back.png")), (other := file.with_suffix(suffix)):
        decode(file, path, None)
    np.testing.assert_array_equal(pixels(other), pixels(reference))


def test_a_replaced_default_still_opens_its_files(file, tmp_path, monkeypatch):
    (tmp_path / "3-earlier.npz").write_bytes((catalogue.SHIPPED / "3.npz").read_bytes())
    (tmp_path / "3.npz").write_bytes((catalogue.SHIPPED / "1.5.npz").read_bytes())
    monkeypatch.setattr(catalogue, "SHIPPED", tmp_path)
    decode(file, tmp_path / "back.png", None)
    assert pixels(tmp_path / "back.png").shape == (75, 101, 3)


def test_refusals_name_the_cause_and_change_no_file(photograph, file, released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kept, link, model = tmp_path / "kept.png", tmp_path / "link.png", tmp_path / "model.npz"
    kept.write_bytes(photograph.read_bytes())
    (notes := tmp_path / "notes.png").write_text("precious")
    link.symlink_to(file)
    model.write_bytes((released / "model.npz").read_bytes())
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for cause, command, *arguments in [
        ("also an input", encode, photograph, photograph, None, None),
        ("also an input", encode, photograph, model, None, model),
        ("also an input", decode, file, link, None),
        ("no folder", encode, photograph, tmp_path / "absent" / "file", None, None),
        ("not a plain file", encode, photograph, tmp_path, None, None),
        ("no model is shipped for 2 bits", encode, photograph, file, 2, None),
        ("codes at 1.5 bits a pixel, not 3", encode, photograph, file, 3, model),
        ("not a picture", encode, notes, file, None, None),
        ("not an annealab model", encode, photograph, file, None, kept),
        ("not a file that annealab compressed", decode, photograph, kept, None),
        ("another model, not with", decode, released / "model.anl", kept, catalogue.SHIPPED / "3.npz"),
        ("exists and is not a file that annealab compressed", encode, photograph, kept, None, None),
        ("exists and is not a picture", decode, file, notes, None),
        ("another model, .* --model", decode, released / "model.anl", kept, None),
        ("must end in", decode, file, tmp_path / "back.txt", None),
    ]:
        with pytest.raises(AnnealabError, match=cause):
            command(*arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failed_save_leaves_the_old_file(tmp_path):
    image, file, kept = (tmp_path / name for name in ("in.png", "file", "kept.webp"))
    Image.new("RGB", (16400, 1)).save(image)
    encode(image, file, 3, None)
    Image.new("RGB", (1, 1)).save(kept)
    before = kept.read_bytes()
    with pytest.raises(AnnealabError, match=r"kept\.webp cannot be written"):
        decode(file, kept, None, force=True)
    assert kept.read_bytes() == before
    assert set(tmp_path.iterdir()) == {image, file, kept}


def test_comparison_gives_jpeg_the_same_bytes(capsys, photograph, file, tmp_path):
    ours = float(capsys.readouterr().out.split()[-2])
    main(["compare-codecs", str(tmp_path)])
    _, _, size, annealab, jpeg, _ = capsys.readouterr().out.splitlines()[2].strip("|").split("|")
    assert (int(size), float(annealab)) == (file.stat().st_size, pytest.approx(ours, abs=0.06))
    peer = tmp_path / "peer.jpg"
    for quality in range(100, 0, -1):
        Image.fromarray(pixels(photograph)).save(peer, quality=quality, optimize=True)
        if peer.stat().st_size <= int(size):
            break
    assert float(jpeg) == pytest.approx(peak_signal_noise_ratio(pixels(photograph), pixels(peer)), abs=0.06)


def test_the_comparison_takes_a_model(capsys, photograph, released, tmp_path):
    main(["compare-codecs", str(tmp_path), "--model", str(released / "model.npz")])
    (row,) = capsys.readouterr().out.splitlines()[2:]
    assert [cell.strip() for cell in row.split("|")[1:4]] == ["photograph.png", "1.5", str(37 + 19 * 26 * 3)]


def test_a_link_is_followed_and_permissions_stay(photograph, file, tmp_path):
    link, before = tmp_path / "link.anl", file.read_bytes()
    link.symlink_to(file)
    file.chmod(0o600)
    encode(photograph, link, 0.75, None)
    assert link.is_symlink() and file.read_bytes() != before and file.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("home", ["writable", "not writable", "lost"])
@pytest.mark.parametrize("named", [False, True])
def test_a_file_outlives_its_models_place_in_the_results(
    photograph, released, tmp_path, data_folder, monkeypatch, home, named
):
    model, stored = tmp_path / "results/demo/models/a.npz", tmp_path / "results/store/train/key/model.npz"
    for path in (model, stored) if home == "lost" else (model,):
        path.parent.mkdir(parents=True)
        shutil.copy(released / "model.npz", path)
    if home == "not writable":
        (data_folder / "annealab").touch()
    file, first, second = (tmp_path / name for name in ("file", "first.png", "second.png"))
    encode(photograph, file, None, model)
    decode(file, first, model)
    shutil.copy(catalogue.SHIPPED / "3.npz", model)
    if home == "lost":
        shutil.rmtree(data_folder)
    monkeypatch.chdir(released if named else tmp_path)
    decode(file, second, model if named else None)
    np.testing.assert_array_equal(pixels(second), pixels(first))


@pytest.mark.parametrize("bpp", [3, 1.5, 0.75])
def test_any_flat_colour_comes_back_exactly_and_a_ramp_closely(bpp):
    colours = np.array(list(itertools.product((0, 1, 90, 128, 254, 255), repeat=3)), np.uint8)
    flat = colours[None].repeat(16, 0).repeat(16, 1)
    rows, columns = np.mgrid[:64, :80]
    ramp = np.dstack([3 * columns, 255 - 2 * rows - columns, 0 * rows]).astype(np.uint8)
    model = catalogue.for_encoding(bpp, None)
    for picture, error in ((flat, 0), (ramp, 1)):
        decoded = coding.expand(coding.compress(picture, model, 2), *picture.shape[:2], model, 2)
        np.testing.assert_allclose(decoded, picture, atol=error)


def test_a_models_own_code_is_never_taken_for_a_ramp():
    model = catalogue.for_encoding(3, None)
    codes = np.resize(np.r_[ramps.MARK, np.arange(20, dtype=np.uint8)], (1, 24))
    block = model.decode(codes, 1)
    np.testing.assert_array_equal(coding.expand(codes, 8, 8, model, 1, ramps=False), block[0])
    chosen = ramps.with_ramps(block, codes, model, 1)
    np.testing.assert_allclose(coding.expand(chosen, 8, 8, model, 1).mean((0, 1)), block.mean((0, 1, 2)), atol=3)


def test_decode_replaces_existing_image_only_with_force(photograph, file):
    original = photograph.read_bytes()
    with pytest.raises(SystemExit, match="add --force"):
        main(["decode", str(file), str(photograph)])
    assert photograph.read_bytes() == original
    main(["decode", str(file), str(photograph), "--force"])
    assert photograph.read_bytes() != original
