import struct
import zlib
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image, ImageCms, PngImagePlugin

from annealab.errors import AnnealabError
from annealab.pictures import NotAPicture, find_pictures, read_picture, survey

COLOURS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
GREYS = COLOURS[..., 0]
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.fixture
def shown(tmp_path):
    def shown(image, suffix=".png", **options):
        path = tmp_path / f"picture{suffix}"
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(path, **options)
        picture = read_picture(path)
        assert picture.dtype == np.uint8
        return picture

    return shown


@pytest.mark.parametrize(
    ("values", "suffix"),
    [
        (GREYS, ".png"),
        *((GREYS.astype(np.uint16) * 257, suffix) for suffix in (".png", ".tif", ".pgm")),
        ((GREYS.astype(np.uint16) * 257).astype(">u2"), ".tif"),
        (GREYS / np.float32(255), ".tif"),
    ],
)
def test_greys_of_any_depth(shown, values, suffix):
    np.testing.assert_array_equal(shown(values, suffix), np.dstack([GREYS] * 3))


def test_cmyk(shown):
    np.testing.assert_array_equal(shown(Image.fromarray(COLOURS).convert("CMYK"), ".tif"), COLOURS)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp"])
@pytest.mark.parametrize(
    ("orientation", "turn"),
    [(2, np.fliplr), (3, lambda a: a[::-1, ::-1]), (6, lambda a: np.rot90(a, -1)), (8, np.rot90)],
)
def test_camera_rotation(shown, suffix, orientation, turn):
    exif = Image.Exif()
    exif[0x0112] = orientation
    np.testing.assert_array_equal(shown(COLOURS, suffix, exif=exif), turn(shown(COLOURS, suffix)))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp"])
def test_unreadable_camera_data_is_ignored(shown, suffix):
    np.testing.assert_array_equal(shown(COLOURS, suffix, exif=b"Exif\0\0nonsense"), shown(COLOURS, suffix))


def test_transparency_is_laid_on_white_with_a_word(shown, caplog):
    alpha = GREYS[::-1, :, None] / 255
    picture = shown(np.dstack([COLOURS, GREYS[::-1]]))
    np.testing.assert_allclose(picture, COLOURS * alpha + 255 * (1 - alpha), atol=0.51)
    assert "laid on white" in caplog.text


def test_an_opaque_alpha_channel_needs_no_word(shown, caplog):
    np.testing.assert_array_equal(shown(Image.fromarray(COLOURS).convert("RGBA")), COLOURS)
    assert not caplog.text


@pytest.mark.parametrize(("mode", "scale"), [("L", 1), ("P", 1), ("I;16", 257)])
def test_one_transparent_value(shown, mode, scale):
    values = np.uint16([[10, 20]]) * scale
    image = Image.fromarray(values if scale > 1 else values.astype(np.uint8)).convert(mode)
    assert shown(image, transparency=10 * scale).tolist() == [[[255] * 3, [20] * 3]]


def test_colour_profiles(shown, caplog):
    red, green = SRGB.index(b"rXYZ"), SRGB.index(b"gXYZ")
    swapped = bytearray(SRGB)
    swapped[red], swapped[green] = swapped[green], swapped[red]
    np.testing.assert_allclose(shown(COLOURS, icc_profile=bytes(swapped)), COLOURS[..., [1, 0, 2]], atol=2)
    np.testing.assert_array_equal(shown(COLOURS, icc_profile=SRGB), COLOURS)
    assert not caplog.text
    np.testing.assert_array_equal(shown(COLOURS, icc_profile=b"nonsense"), COLOURS)
    assert "taken as sRGB" in caplog.text


def test_the_first_frame_of_an_animation(shown, caplog):
    np.testing.assert_array_equal(shown(COLOURS, ".gif", append_images=[Image.fromarray(~COLOURS)]), COLOURS)
    assert "only the first" in caplog.text


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".bmp", ".gif"])
def test_a_picture_cut_short(photograph, suffix):
    path = photograph.with_name(f"cut{suffix}")
    Image.open(photograph).save(path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(AnnealabError, match="cut short"):
        read_picture(path)


def test_a_png_with_a_wrong_checksum(photograph):
    content = bytearray(photograph.read_bytes())
    content[-13] ^= 1
    photograph.write_bytes(content)
    with pytest.raises(AnnealabError, match="damaged"):
        read_picture(photograph)


@pytest.mark.parametrize("size", [(8193, 8192), (10_000, 10_000), (60_000, 60_000), (65_536, 1)])
def test_the_size_limit_is_checked_on_the_header(photograph, size):
    content = bytearray(photograph.read_bytes())
    content[16:24] = struct.pack(">II", *size)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    photograph.write_bytes(content)
    with pytest.raises(AnnealabError, match="67,108,864 pixels"):
        read_picture(photograph)


def test_finding_pictures(tmp_path):
    folder = tmp_path / ".hidden" / "pictures"
    pictures = ["B.JPG", "a.png", "album.png/c.Tiff", "trip/day/d.jpeg"]
    for name in [*pictures, "notes.txt", "Thumbs.db", "._a.png", ".thumbnails/a.png", "png"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    assert find_pictures(folder) == [folder / name for name in pictures]
    with pytest.raises(AnnealabError, match="not a folder"):
        find_pictures(folder / "absent")


def test_linked_folders_are_followed_once_and_all_else_is_accounted_for(tmp_path):
    album, disk = tmp_path / "album", tmp_path / "disk"
    for path, text in ((album / "a.png", "1"), (album / "b.HEIC", "2"), (disk / "c.jpg", "3"), (disk / "d.jpg", "1")):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    for link, target in ((album / "trip", disk), (disk / "back", album), (album / "gone.png", tmp_path / "nothing")):
        link.symlink_to(target)
    pictures, left_out = survey(album)
    assert sorted(pictures.values()) == [album / "a.png", album / "trip/c.jpg"]
    assert {path.name: why.split()[-1] for path, why in left_out.items()} == {
        "b.HEIC": "format",
        "gone.png": "link",
        "d.jpg": "another",
    }


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp", ".bmp", ".gif", ".tif", ".jp2", ".avif"])
def test_a_broken_header_is_not_taken_for_another_kind_of_file(photograph, suffix):
    Image.open(photograph).save(path := photograph.with_name(f"cut{suffix}"))
    for content in (path.read_bytes()[:17], b"", bytes(999)):
        path.write_bytes(content)
        with pytest.raises(AnnealabError, match=r"cut short|broken header") as caught:
            read_picture(path)
        assert not isinstance(caught.value, NotAPicture)


def test_a_heic_picture_is_named_whatever_it_is_called(tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"\0\0\0\x18ftypheic" + bytes(99))
    with pytest.raises(NotAPicture, match="is a HEIC picture"):
        read_picture(tmp_path / "a.jpg")


def test_large_metadata(shown):
    def with_text(megabytes):
        text = PngImagePlugin.PngInfo()
        text.add_itxt("XML:com.adobe.xmp", "x" * (megabytes << 20), zip=True)
        return shown(COLOURS, pnginfo=text)

    np.testing.assert_array_equal(with_text(2), COLOURS)
    with pytest.raises(AnnealabError, match="more than 64 MiB of metadata"):
        with_text(65)


def test_unsupported_bmp_is_not_called_damaged(tmp_path):
    header = struct.pack("<IiiHHIIiiII3I", 40, 1, 1, 1, 32, 3, 4, 2835, 2835, 0, 0, 255 << 24, 255 << 4, 255 << 16)
    (tmp_path / "masks.bmp").write_bytes(b"BM" + struct.pack("<IHHI", 70, 0, 0, 66) + header + bytes(4))
    with pytest.raises(AnnealabError, match="cannot be read by the BMP decoder: Unsupported BMP bitfields"):
        read_picture(tmp_path / "masks.bmp")


@pytest.mark.parametrize("error", [MemoryError(), OSError("out of memory error when reading image file")])
def test_lack_of_memory_is_not_called_damage(photograph, monkeypatch, error):
    monkeypatch.setattr("PIL.ImageFile.ImageFile.load", Mock(side_effect=error))
    with pytest.raises(AnnealabError, match="not enough memory"):
        read_picture(photograph)
