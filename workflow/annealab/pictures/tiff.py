"""TIFFs through tifffile. Pillow refuses many kinds, and misreads others."""

import logging
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT, TIFF, TiffFile, TiffPage

from annealab.errors import AnnealabError
from annealab.pictures.limits import check_size, in_bytes

MODES = {
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
}
LEFT_TO_PILLOW = (PHOTOMETRIC.PALETTE, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB)
JPEGS = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
MAX_CHANNELS = 5

log = logging.getLogger(__name__)
logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # a refusal names the cause once


def read_tiff(path: Path) -> tuple[Image.Image, Image.Image | None] | None:
    """The colours in 8 bits, and the alpha. None for the kinds that Pillow knows better."""
    with TiffFile(path) as file:
        page = file.pages.first
        check_size(path, page.imagewidth, page.imagelength)
        if reason := _obstacle(page):
            raise AnnealabError(f"{path} is a kind of TIFF that cannot be read: {reason}")
        if _is_for_pillow(page):
            return None
        if any(
            start + size > file.filehandle.size
            for start, size in zip(page.dataoffsets, page.databytecounts, strict=False)
        ):
            raise EOFError("its pixels are not all there")
        if len(file.pages) > 1:
            log.warning("%s has several frames: only the first is used", path)
        planes = page.asarray(squeeze=False)[:, 0]  # (plane, row, column, channel)
        values = in_bytes(np.moveaxis(planes, 0, 2).reshape(*planes.shape[1:3], -1), page.bitspersample, path)
        return _images(values, page)


def _is_for_pillow(page: TiffPage) -> bool:
    shallow = page.bitspersample <= 8 and (page.photometric in LEFT_TO_PILLOW or page.compression in JPEGS)
    return shallow or page.bitspersample == 1


def _obstacle(page: TiffPage) -> str:
    if page.is_reduced or page.is_dng:
        return "its first picture is a preview, as in a camera's raw file"
    if page.sampleformat not in (SAMPLEFORMAT.UINT, SAMPLEFORMAT.IEEEFP) or not isinstance(page.bitspersample, int):
        return "its values are signed, complex or of mixed depth; save it with 8 or 16 unsigned bits"
    if page.sampleformat == SAMPLEFORMAT.UINT and page.bitspersample > 16:
        return f"integers of {page.bitspersample} bits have no agreed white; save it with 8 or 16 bits"
    if _is_for_pillow(page):
        return ""
    if page.photometric not in MODES:
        return f"its colours are {getattr(page.photometric, 'name', page.photometric)}, in {page.bitspersample} bits"
    if page.compression not in TIFF.DECOMPRESSORS:
        return f"its compression is {getattr(page.compression, 'name', page.compression)}"
    channels = len(MODES[PHOTOMETRIC(page.photometric)]) + any(page.extrasamples)
    # One channel more, of no stated meaning, is commonly padding beside RGB.
    if not channels <= page.samplesperpixel <= min(channels + (channels > 1), MAX_CHANNELS) or page.imagedepth > 1:
        return f"it has {page.samplesperpixel} channels and {page.imagedepth} layers"
    return ""


def _images(values: np.ndarray, page: TiffPage) -> tuple[Image.Image, Image.Image | None]:
    mode, alpha = MODES[PHOTOMETRIC(page.photometric)], None
    colours = values[..., : len(mode)]
    if kind := next(iter(page.extrasamples), None):
        alpha = values[..., len(mode)]
        if kind == EXTRASAMPLE.ASSOCALPHA:
            colours = (
                np.rint(colours * (np.float32(255) / np.maximum(alpha, 1)[..., None])).clip(0, 255).astype(np.uint8)
            )
    colours = ~colours if page.photometric == PHOTOMETRIC.MINISWHITE else colours
    image = Image.frombytes(mode, (page.imagewidth, page.imagelength), colours.tobytes())
    image.info["icc_profile"] = page.iccprofile
    mask = None if alpha is None else Image.fromarray(alpha)
    for each in filter(None, (image, mask)):
        each.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
    return image, mask
