"""`annealab compare-codecs`: the codec beside JPEG and WebP."""

import io
import sys
from bisect import bisect_right
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from tabulate import tabulate

from annealab.bpp import BPPS
from annealab.codec import catalogue
from annealab.codec.coding import compress, expand, psnr
from annealab.codec.container import HEADER_BYTES
from annealab.codec.loading import Model
from annealab.errors import AnnealabError
from annealab.parallel import available_cores
from annealab.pictures import read_picture, survey

PEERS: dict[str, dict[str, Any]] = {"JPEG": {"optimize": True}, "WebP": {"method": 6}}
LONGEST_SIDES = {"JPEG": 65500, "WebP": 16383}


def peer_psnr(picture: np.ndarray, peer: str, size: int) -> float | None:
    """At the highest quality setting whose file has at most `size` bytes, if there is one."""

    def packed(quality: int) -> bytes:
        file = io.BytesIO()
        Image.fromarray(picture).save(file, peer, quality=quality, **PEERS[peer])
        return file.getvalue()

    if max(picture.shape) > LONGEST_SIDES[peer]:
        return None
    quality = bisect_right(range(101), size, key=lambda quality: len(packed(quality))) - 1
    return psnr(picture, np.asarray(Image.open(io.BytesIO(packed(quality))))) if quality >= 0 else None


def _row(picture: np.ndarray, model: Model) -> dict[str, object]:
    (height, width, _), threads = picture.shape, available_cores()
    codes = compress(picture, model, threads)
    size = HEADER_BYTES + codes.size
    ours = psnr(picture, expand(codes, height, width, model, threads))
    peers = {peer: peer_psnr(picture, peer, size) for peer in PEERS}
    return {"Bits a pixel": model.bits / model.side**2, "Bytes": size, "annealab": ours, **peers}


def compare_codecs(folder: Path, model: Path | None) -> None:
    models = [catalogue.for_encoding(bpp, model) for bpp in ([None] if model else BPPS)]
    pictures, left_out = survey(folder)
    for path, why in left_out.items():
        print(f"{path} is left out: {why}", file=sys.stderr)
    if not pictures:
        raise AnnealabError(f"{folder} holds no pictures")
    rows = []
    for path in sorted(pictures.values()):
        picture = read_picture(path)
        rows += [{"Picture": path.name} | _row(picture, each) for each in models]
    print(tabulate(rows, "keys", "pipe", floatfmt=("", "g", "", ".1f", ".1f", ".1f"), missingval="none fits"))
