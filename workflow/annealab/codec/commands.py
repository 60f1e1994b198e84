"""`annealab encode` and `annealab decode`."""

import math
from pathlib import Path

from annealab.codec import catalogue, container
from annealab.codec.coding import compress, expand, grid, psnr
from annealab.codec.ramps import are_ramps, takes_ramps
from annealab.errors import AnnealabError
from annealab.files import check_output
from annealab.parallel import available_cores
from annealab.pictures import is_picture, read_picture, write_picture


def encode(image: Path, file: Path, bpp: float | None, model: Path | None) -> None:
    _refuse_input(file, image, model)
    check_output(file, "a file that annealab compressed", container.is_compressed)
    coder, threads = catalogue.for_encoding(bpp, model), available_cores()
    picture = read_picture(image)
    height, width, _ = picture.shape
    codes = compress(picture, coder, threads)
    quality = psnr(picture, expand(codes, height, width, coder, threads))
    if model:
        catalogue.keep(coder, file)
    ramps = takes_ramps(coder) and bool(are_ramps(codes).any())
    container.write(file, width, height, catalogue.short_identity(coder), codes, ramps)
    size = file.stat().st_size
    print(f"{file}: {size} bytes, {8 * size / (width * height):.3f} bits a pixel, PSNR {quality:.2f} dB")


def decode(file: Path, image: Path, model: Path | None, force: bool = False) -> None:
    _refuse_input(image, file, model)
    check_output(image, "a picture", is_picture)
    header = container.read_header(file)
    coder = catalogue.for_decoding(file, header.identity, model)
    blocks = math.prod(grid(header.height, header.width, coder.side))
    codes = container.read_codes(file, header, blocks, coder.bits // 8)
    if not force and image.exists() and image.stat().st_size:
        raise AnnealabError(f"{image} exists, and may be the original; name another output, or add --force")
    ramps = header.version >= container.WITH_RAMPS
    write_picture(image, expand(codes, header.height, header.width, coder, available_cores(), ramps))


def _refuse_input(output: Path, *inputs: Path | None) -> None:
    if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
        raise AnnealabError(f"{output} is also an input, and would be overwritten")
