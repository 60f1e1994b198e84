"""Which model encodes a picture, and which one decodes a file."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs import user_data_path

from annealab import modelfile
from annealab.bpp import BPPS
from annealab.codec.container import IDENTITY_BYTES
from annealab.codec.loading import Model, load_model
from annealab.errors import AnnealabError
from annealab.files import is_writable

# <bpp>.npz are the defaults. A released model stays here for good, under another name once it is replaced.
SHIPPED = Path(__file__).with_name("models")
DEFAULT_BPP = 1.5
TRAINED = ("results/*/models/*.npz", "results/store/*/*/model.npz")


def short_identity(model: Model) -> bytes:
    return bytes.fromhex(modelfile.identity(model.kind, model.arrays()))[:IDENTITY_BYTES]


def for_encoding(bpp: float | None, path: Path | None) -> Model:
    if path is None:
        bpp = DEFAULT_BPP if bpp is None else bpp
        if bpp not in BPPS:
            raise AnnealabError(f"no model is shipped for {bpp:g} bits a pixel: choose one of {BPPS}")
        path = SHIPPED / f"{bpp:g}.npz"
    model = load_model(path)
    its_bpp = model.bits / model.side**2
    if bpp not in (None, its_bpp):
        raise AnnealabError(f"{path} codes at {its_bpp:g} bits a pixel, not {bpp:g}")
    return model


def _copies(file: Path, identity: bytes) -> tuple[Path, Path]:
    """Where a model is kept: in the user's data folder, or beside the file."""
    name = f"annealab-model-{identity.hex()}.npz"
    return user_data_path("annealab") / name, file.with_name(name)


def keep(model: Model, file: Path) -> None:
    """So that `file` can be decoded when the next run has replaced the model that it was made with."""
    copy = next(
        path for path in _copies(file, short_identity(model)) if path.parent == file.parent or is_writable(path.parent)
    )
    modelfile.write(copy, model.kind, model.arrays())


def _candidates(file: Path, identity: bytes, path: Path | None) -> Iterator[Path]:
    """The likeliest first. The results are those of the working folder, and those that `path` lies in."""
    yield from _copies(file, identity)
    yield from sorted(SHIPPED.glob("*.npz"))
    roots = [folder.parent for folder in (path.absolute().parents if path else ()) if folder.name == "results"]
    for root in dict.fromkeys([*roots, Path.cwd()]):
        yield from (found for pattern in TRAINED for found in root.glob(pattern))


def for_decoding(file: Path, identity: bytes, path: Path | None) -> Model:
    if path and path.exists() and short_identity(model := load_model(path)) == identity:
        return model
    for candidate in _candidates(file, identity, path):
        with suppress(AnnealabError, OSError):
            if short_identity(model := load_model(candidate)) == identity:
                return model
    advice = f"not with {path}" if path else "which is not here: name its file with --model"
    kept = _copies(file, identity)[0].name
    raise AnnealabError(f"{file} was made with another model, {advice}. Where it was encoded, that is kept as {kept}")
