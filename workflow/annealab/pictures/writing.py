"""Saving a picture."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from annealab.errors import AnnealabError
from annealab.files import replacing

SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    ".png": {"compress_level": 1, "compress_type": zlib.Z_RLE},  # several times as fast as the default
    ".webp": {"lossless": True, "method": 0},
    **{suffix: {} for suffix in (".bmp", ".ppm", ".tif", ".tiff")},
    **{suffix: {"quality": 95, "subsampling": 0} for suffix in (".jpg", ".jpeg")},
}


def write_picture(path: Path, picture: np.ndarray) -> None:
    """The suffix chooses the format. All but JPEG keep every pixel."""
    options = SAVE_OPTIONS.get(path.suffix.lower())
    if options is None:
        raise AnnealabError(f"{path} must end in one of {', '.join(SAVE_OPTIONS)}")
    try:
        with replacing(path) as temporary:
            Image.fromarray(picture).save(temporary, **options)
    except (OSError, ValueError) as error:  # such as a side that is too long for the format
        raise AnnealabError(f"{path} cannot be written: {error}") from None
