"""Both formats: what earlier releases wrote, what the docs say, and every kind of damage."""

import io
import struct
import tracemalloc
import zipfile
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from annealab import modelfile
from annealab.codec import catalogue
from annealab.codec.commands import decode, encode
from annealab.codec.loading import load_model
from annealab.errors import AnnealabError

fuzz = settings(derandomize=True, database=None, deadline=None, max_examples=300)
# Each replaces some bytes at one place with some others.
edits = st.lists(st.tuples(st.integers(0, 4000), st.integers(0, 4), st.binary(max_size=4)), min_size=1, max_size=3)


def edited(original, changes):
    content = bytearray(original)
    for place, length, replacement in changes:
        place %= len(original)
        content[place : place + length] = replacement
    return bytes(content)


def overwritten(original, place, value):
    return edited(original, [(place, len(value), value)])


def resealed(content):
    return overwritten(content, 33, struct.pack("<I", zlib.crc32(content[:33])))


def archive(members, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


def npy(value, **options):
    file = io.BytesIO()
    np.save(file, value, **options)
    return file.getvalue()


def refusal(action):
    with pytest.raises(AnnealabError) as caught:
        action()
    assert len(str(caught.value).splitlines()) == 1
    return str(caught.value)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("formats")


@pytest.fixture(scope="module")
def open_file(folder, released):
    def open_file(content):
        (folder / "file").write_bytes(content)
        (folder / "out.ppm").unlink(missing_ok=True)
        decode(folder / "file", folder / "out.ppm", released / "model.npz")

    return open_file


@pytest.fixture(scope="module")
def open_model(folder):
    def open_model(content):
        (folder / "model").write_bytes(content)
        return load_model(folder / "model")

    return open_model


@pytest.fixture(scope="module")
def file_bytes(released):
    return (released / "model.anl").read_bytes()


@pytest.fixture(scope="module")
def model_bytes(released):
    return (released / "model.npz").read_bytes()


@pytest.fixture(scope="module")
def members(model_bytes):
    with zipfile.ZipFile(io.BytesIO(model_bytes)) as packed:
        return {name: packed.read(name) for name in packed.namelist()}


def test_released_files_give_the_same_pixels(released, tmp_path):
    for file in released.glob("*.anl"):
        model = file.with_suffix(".npz")
        decode(file, tmp_path / "out.png", model if model.exists() else None, force=True)
        np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), Image.open(file.with_suffix(".png")))


def test_every_shipped_model_has_a_released_file(released):
    covered = {file.read_bytes()[13:29] for file in released.glob("*.anl")}
    shipped = {catalogue.short_identity(load_model(path)) for path in catalogue.SHIPPED.glob("*.npz")}
    assert len(shipped) >= 3
    assert shipped <= covered


def test_the_documented_layout_is_enough_to_decode(photograph, released, tmp_path):
    file, model = tmp_path / "file", released / "model.npz"
    encode(photograph, file, None, model)
    decode(file, tmp_path / "out.png", model)
    content = file.read_bytes()
    identity = bytes.fromhex(modelfile.identity(*modelfile.read(model)))[:16]
    checksums = zlib.crc32(content[37:]), zlib.crc32(content[:33])
    assert struct.unpack_from("<4sBII16sII", content) == (b"\x89ANL", 1, 101, 75, identity, *checksums)
    with np.load(model) as arrays:
        weights, bias = arrays["weights"].astype(int), arrays["bias"]
    signs = 2 * np.unpackbits(np.frombuffer(content[37:], np.uint8)).astype(int).reshape(19, 26, 24) - 1
    sums = np.einsum("rcb,byxk->rycxk", signs, weights) + bias[:, None]
    expected = np.clip((sums + 32) // 64, 0, 255).reshape(76, 104, 3)[:75, :101]
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), expected)


def test_the_documented_ramps_are_enough_to_decode(released):
    content = (released / "ramps.anl").read_bytes()
    codes, pixels = (
        np.frombuffer(content[37:], np.uint8).reshape(-1, 24),
        np.asarray(Image.open(released / "ramps.png")),
    )
    assert content[4] == 2 and codes[0, :4].tobytes().hex() == "8b3ed164"
    a, b, c, d = codes[0, 4:16].reshape(4, 3).astype(int)
    (y, x), n = np.mgrid[:16, :16][..., None], 15
    sums = (n - y) * ((n - x) * a + x * b) + y * ((n - x) * c + x * d)
    np.testing.assert_array_equal(pixels[:16, :16], (sums + n**2 // 2) // n**2)


def test_a_file_cut_anywhere_is_called_so(open_file, file_bytes):
    for length in range(len(file_bytes)):
        assert "cut short" in refusal(lambda length=length: open_file(file_bytes[:length]))


def test_each_flipped_byte_is_called_damage(open_file, file_bytes):
    for place in range(5, len(file_bytes)):
        content = overwritten(file_bytes, place, bytes([file_bytes[place] ^ 16]))
        assert "is damaged" in refusal(lambda content=content: open_file(content))


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (4, b"\x03", "newer format, version 3"),
        (4, b"\x00", "is damaged"),
        (5, struct.pack("<II", 2**32 - 1, 2**32 - 1), "may have"),
        (5, struct.pack("<II", 8193, 8192), "may have"),
        (5, struct.pack("<II", 0, 5), "may have"),
        (5, struct.pack("<II", 8192, 8192), "cut short"),
        (5, struct.pack("<II", 1, 1), "is damaged"),
        (13, bytes(16), "another model"),
    ],
)
def test_bad_headers(open_file, file_bytes, place, value, cause):
    assert cause in refusal(lambda: open_file(resealed(overwritten(file_bytes, place, value))))


@fuzz
@given(changes=edits, reseal=st.booleans())
def test_fuzzed_files_are_refused_or_whole(open_file, file_bytes, folder, changes, reseal):
    content = edited(file_bytes, changes)
    try:
        open_file(resealed(content) if reseal else content)
    except AnnealabError as error:
        assert len(str(error).splitlines()) == 1
        assert not (folder / "out.ppm").exists()
    else:
        assert content[37:] == file_bytes[37:] if reseal else content == file_bytes


def test_a_model_keeps_its_arrays_and_its_bytes(tmp_path):
    arrays = {
        "matrix": np.arange(6, dtype=np.int32).reshape(2, 3).T,
        "scale": np.array(0.5),
        "none": np.zeros(0),
    }
    for name in "ab":
        modelfile.write(tmp_path / name, "any", arrays)
    kind, found = modelfile.read(tmp_path / "a")
    np.testing.assert_equal((kind, found), ("any", arrays))
    assert modelfile.identity(kind, found) == modelfile.identity("any", arrays)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version.npy": npy(3)}, "newer format, version 3"),
        ({"format_version.npy": npy("one")}, "damaged"),
        ({"kind.npy": npy("estimator")}, "does not code pictures"),
        ({"bias.npy": npy(np.array([{}]), allow_pickle=True)}, "damaged"),
        ({"bias.npy": npy(np.zeros(1)).replace(b"(1,), }" + b" " * 9, b"(1000000000,), }")}, "wrong size"),
    ],
)
def test_bad_models(open_model, members, change, cause):
    assert cause in refusal(lambda: open_model(archive(members | change)))


def test_other_archives_are_not_models(open_model, members):
    assert "not an annealab model" in refusal(lambda: open_model(archive({"x.npy": npy(1)})))
    assert "not packed as NumPy" in refusal(lambda: open_model(archive(members, zipfile.ZIP_BZIP2)))


def test_an_oversized_model_takes_no_memory(open_model, members, tmp_path, monkeypatch):
    monkeypatch.setattr(modelfile, "MAX_BYTES", 2**22)
    large = np.zeros(2**22 + 1, np.uint8)
    content = archive(members | {"bias.npy": npy(large)})
    tracemalloc.start()
    message = refusal(lambda: open_model(content))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "too large" in message
    assert peak < 2**20
    assert "too large" in refusal(lambda: modelfile.write(tmp_path / "model", "any", {"large": large}))


def test_a_model_cut_short_is_called_so(open_model, model_bytes):
    for length in range(2, len(model_bytes), 37):
        assert "cut short" in refusal(lambda length=length: open_model(model_bytes[:length]))


@fuzz
@given(changes=edits)
def test_fuzzed_models_are_refused_or_unchanged(open_model, model_bytes, changes):
    try:
        model = open_model(edited(model_bytes, changes))
    except AnnealabError as error:
        assert len(str(error).splitlines()) == 1
    else:
        np.testing.assert_equal(model.arrays(), open_model(model_bytes).arrays())


@fuzz
@given(member=st.integers(0, 5), changes=edits)
def test_fuzzed_arrays_with_good_checksums_are_refused_or_usable(open_model, members, member, changes):
    name = sorted(members)[member]
    try:
        model = open_model(archive(members | {name: edited(members[name], changes)}))
    except AnnealabError as error:
        assert len(str(error).splitlines()) == 1
    else:
        blocks = np.zeros((2, model.side, model.side, 3), np.uint8)
        assert model.decode(model.encode(blocks, 1), 1).shape == blocks.shape
