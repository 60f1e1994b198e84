"""Reading a picture as a viewer shows it."""

import io
import logging
import re
import struct
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, ImageOps, PngImagePlugin, UnidentifiedImageError

from annealab.errors import AnnealabError
from annealab.pictures.limits import LIMITS, check_size, in_bytes

FORMATS = ("AVIF", "BMP", "GIF", "JPEG", "JPEG2000", "PNG", "PPM", "TIFF", "WEBP")
HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc")  # from the fifth byte on
MAX_METADATA = PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # Pillow stops at 1 MB a piece
# Only these words in a decoder's message show damage: it raises the same exceptions for unsupported, valid files.
DAMAGE_PATTERN = r"truncat|corrupt|checksum|premature|not enough (image )?data"

log = logging.getLogger(__name__)


class NotAPicture(AnnealabError):
    """Another kind of file, not a damaged picture."""


def _format(path: Path) -> str:
    """By the first bytes."""
    with path.open("rb") as file:
        start = file.read(32)
    if start[4:12] in HEIC_BRANDS:
        raise NotAPicture(f"{path} is a HEIC picture, which cannot be read; export it as JPEG or PNG")
    if not any(start):
        raise AnnealabError(f"{path} is damaged or cut short: it is empty, or starts with zeros")
    for load_plugins in (Image.preinit, Image.init):  # the second is slow, and seldom needed
        load_plugins()
        for name in FORMATS:
            if name in Image.OPEN and (accept := Image.OPEN[name][1]) and accept(start):
                return name
    raise NotAPicture(f"{path} is not a picture in a known format ({', '.join(FORMATS)})")


def is_picture(path: Path) -> bool:
    try:
        return bool(_format(path))
    except AnnealabError:
        return False


def read_picture(path: Path) -> np.ndarray:
    """uint8 (height, width, 3): upright, in sRGB, and laid on white."""
    name = _format(path)
    with warnings.catch_warnings(action="ignore"):
        try:
            image, alpha = _layers(path, name)
            for layer in filter(None, (image, alpha)):
                _turn_upright(layer, path)
            return np.asarray(_on_white(_in_srgb(image, path), alpha, path))
        except AnnealabError:
            raise
        except Image.DecompressionBombError:
            raise AnnealabError(f"{path} is too large; a picture may have {LIMITS}") from None
        except UnidentifiedImageError:
            raise AnnealabError(f"{path} is a kind of {name} that cannot be read, or has a broken header") from None
        except MemoryError:
            raise AnnealabError(f"there is not enough memory to read {path}") from None
        except Exception as error:  # the readers raise many kinds
            if "MAX_TEXT" in str(error) or "text chunks" in str(error):
                raise AnnealabError(f"{path} has more than {MAX_METADATA >> 20} MiB of metadata") from None
            if "memory" in str(error).lower():
                raise AnnealabError(f"there is not enough memory to read {path}: {error}") from None
            if isinstance(error, EOFError | struct.error) or re.search(DAMAGE_PATTERN, str(error), re.IGNORECASE):
                raise AnnealabError(f"{path} is damaged or cut short: {error}") from None
            raise AnnealabError(f"{path} cannot be read by the {name} decoder: {error}") from None


def _layers(path: Path, name: str) -> tuple[Image.Image, Image.Image | None]:
    """The colours in 8 bits, and the alpha."""
    if name == "TIFF":
        from annealab.pictures.tiff import read_tiff  # it is slow to import

        if layers := read_tiff(path):
            return layers
    with path.open("rb") as file:
        if name == "WEBP" and int.from_bytes(file.read(8)[4:], "little") + 8 > path.stat().st_size:
            raise EOFError("it is shorter than its header says")  # libwebp's error does not tell
        image: Image.Image = Image.open(file, formats=[name])
        check_size(path, *image.size)
        image.verify()  # checks PNG's checksums, which loading skips, and spends the image
        image = Image.open(file, formats=[name])
        if image.format != "MPO" and getattr(image, "is_animated", False):
            log.warning("%s has several frames: only the first is used", path)
        image.load()
        _turn_upright(image, path)
    image = _in_eight_bits(image, path)
    return image, image.convert("RGBA").getchannel("A") if image.has_transparency_data else None


def _turn_upright(image: Image.Image, path: Path) -> None:
    try:
        ImageOps.exif_transpose(image, in_place=True)
    except Exception as error:  # a viewer would still show the picture
        log.warning("%s has damaged camera data, so it may not be upright: %s", path, error)


def _in_eight_bits(image: Image.Image, path: Path) -> Image.Image:
    """Pillow would clip deep greys at 255."""
    if image.mode != "F" and not image.mode.startswith("I"):
        return image
    values = np.asarray(image)
    grey = Image.fromarray(in_bytes(values, 16, path))
    if "transparency" in image.info:
        grey.putalpha(Image.fromarray(values != image.info["transparency"]))
    grey.info["icc_profile"] = image.info.get("icc_profile")
    return grey


def _on_white(colours: Image.Image, alpha: Image.Image | None, path: Path) -> Image.Image:
    if alpha is None or alpha.getextrema() == (255, 255):
        return colours
    log.warning("%s has transparent parts: they are laid on white", path)
    return Image.composite(colours, Image.new("RGB", colours.size, "white"), alpha)


def _in_srgb(image: Image.Image, path: Path) -> Image.Image:
    if profile := image.info.get("icc_profile"):
        source = image.convert({"1": "L", "L": "L", "LA": "L", "CMYK": "CMYK"}.get(image.mode, "RGB"))
        try:
            transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), source.mode, "RGB")
            return transform.apply(source)
        except ImageCms.PyCMSError:
            log.warning("%s has a colour profile that cannot be used: its colours are taken as sRGB", path)
    return image if image.mode == "RGB" else image.convert("RGB")
