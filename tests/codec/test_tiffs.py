"""Every kind of TIFF is read rightly, or refused with its true cause."""

import itertools

import numpy as np
import pytest
import tifffile
from PIL import Image

from annealab.errors import AnnealabError
from annealab.pictures import NotAPicture, read_picture

COLOURS = np.random.default_rng(0).integers(0, 256, (20, 36, 3), np.uint8)
GREYS, ALPHA = COLOURS[..., :1], COLOURS[::-1, :, 1:2] / 255
KINDS = {  # by photometric: the values from 0 to 1, and what they show
    "minisblack": (GREYS / 255, GREYS),
    "miniswhite": (1 - GREYS / 255, GREYS),
    "rgb": (COLOURS / 255, COLOURS),
    "separated": (np.dstack([1 - COLOURS / 255, 0 * GREYS]), COLOURS),
}
LAYOUTS = [
    {},
    {"byteorder": ">", "bigtiff": True},
    {"byteorder": ">", "compression": "lzw", "predictor": True},
    {"compression": "zlib", "tile": (16, 16)},
]


@pytest.fixture
def shown(tmp_path):
    def shown(values, **options):
        tifffile.imwrite(tmp_path / "a.tif", values, **options)
        return read_picture(tmp_path / "a.tif")

    return shown


@pytest.mark.parametrize("photometric", KINDS)
@pytest.mark.parametrize("dtype", ["u1", "u2", "f2", "f4", "f8"])
def test_any_depth_layout_and_alpha(shown, photometric, dtype):
    for layout, planar, alpha in itertools.product(LAYOUTS, (False, True), ([], ["unassalpha"])):
        values, expected = KINDS[photometric]
        if alpha:
            values, expected = np.dstack([values, ALPHA]), expected * ALPHA + 255 * (1 - ALPHA)
        values = (np.rint(values * np.iinfo(dtype).max) if "u" in dtype else values).astype(dtype)
        options = layout | {"photometric": photometric, "extrasamples": alpha}
        if values.shape[2] > 1:
            options["planarconfig"] = "separate" if planar else "contig"
        picture = shown((np.moveaxis(values, 2, 0) if planar else values).squeeze(), **options)
        np.testing.assert_allclose(picture, np.broadcast_to(expected, picture.shape), atol=0.51, err_msg=str(options))


@pytest.mark.parametrize("bits", [1, 2, 4, 10, 12, 14])
def test_odd_depths_are_scaled_by_their_own_white(shown, bits):
    levels = np.rint(GREYS[..., 0] / 255 * (2**bits - 1))
    picture = shown(
        levels.astype("?" if bits == 1 else "u1" if bits < 8 else "u2"), bitspersample=bits, photometric="minisblack"
    )
    np.testing.assert_allclose(picture[..., 1], levels * 255 / (2**bits - 1), atol=0.51)


def test_premultiplied_alpha_and_orientation(shown):
    values = np.dstack([COLOURS / 255 * ALPHA, ALPHA]).astype("f4")
    picture = shown(values, photometric="rgb", extrasamples=["assocalpha"], extratags=[(274, "H", 1, 8)])
    np.testing.assert_allclose(picture, np.rot90(COLOURS * ALPHA + 255 * (1 - ALPHA)), atol=1.5)


@pytest.mark.parametrize(("mode", "compression"), [("P", None), ("1", "group4"), ("RGB", "jpeg"), ("L", "packbits")])
def test_what_pillow_writes_is_read_as_it_reads_it(tmp_path, mode, compression):
    Image.fromarray(COLOURS).convert(mode).save(path := tmp_path / "a.tif", compression=compression)
    with Image.open(path) as image:
        np.testing.assert_array_equal(read_picture(path), image.convert("RGB"))


@pytest.mark.parametrize(
    ("values", "options", "cause"),
    [
        (GREYS[..., 0].astype("f4"), {}, "floats from 0 to 255"),
        (GREYS[..., 0] / 128 - 1, {}, "floats from -1 to"),
        (GREYS[..., 0].astype("u4"), {}, "integers of 32 bits"),
        (GREYS[..., 0].astype("i4"), {}, "signed"),
        (GREYS[..., 0].astype("i1"), {}, "signed"),
        (COLOURS.astype("u2"), {"photometric": "cielab"}, "CIELAB, in 16 bits"),
        (COLOURS, {"photometric": "minisblack", "planarconfig": "contig"}, "3 channels"),
        (COLOURS, {"subfiletype": 1}, "a preview"),
    ],
)
def test_an_ambiguous_kind_is_refused_by_name(shown, values, options, cause):
    with pytest.raises(AnnealabError, match=cause) as caught:
        shown(values, **options)
    assert not isinstance(caught.value, NotAPicture) and "damaged" not in str(caught.value)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("share", [0.003, 0.5, 0.99])
def test_a_tiff_cut_short(tmp_path, layout, share):
    tifffile.imwrite(path := tmp_path / "a.tif", COLOURS, **layout)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(AnnealabError, match="cut short"):
        read_picture(path)
