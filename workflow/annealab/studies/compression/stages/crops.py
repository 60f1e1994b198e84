"""32×32 crops in place of CIFAR-10: of scikit-image's photographs, or of the user's own pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from skimage import data
from tqdm import tqdm

from annealab.datasets.blocks import cut
from annealab.errors import AnnealabError
from annealab.files import write_csv
from annealab.machines.patches import SIDE
from annealab.pictures import NotAPicture, read_picture, survey
from annealab.store.job import Job
from annealab.studies.compression.settings import LEFT_OUT

SPLITS = ("train", "validation", "test")


def _tiles(picture: np.ndarray) -> np.ndarray:
    """They do not overlap. What is left at the right and the bottom is dropped."""
    height, width, _ = picture.shape
    return cut(picture[None, : height - height % SIDE, : width - width % SIDE], SIDE)


def _scatter(tiles: np.ndarray, count: int) -> np.ndarray:
    """At most `count` tiles, in a fixed order that has nothing to do with their places."""
    order = np.argsort(np.arange(len(tiles), dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    return tiles[order[:count]]


def photographs(job: Job, sizes: Mapping[str, int]) -> None:
    pictures = (data.astronaut(), data.chelsea(), data.coffee(), data.rocket(), data.stereo_motorcycle()[0])
    tiles, needed = (
        np.concatenate([_tiles(picture) for picture in pictures]),
        [sizes[name] for name in SPLITS],
    )
    if sum(needed) > len(tiles):
        raise AnnealabError(f"split: the demo's photographs give {len(tiles)} crops, not {sum(needed)}")
    for name, part in zip(SPLITS, np.split(_scatter(tiles, sum(needed)), np.cumsum(needed)[:-1]), strict=True):
        np.save(job.out / f"{name}.npy", part)


def own_pictures(job: Job, sizes: Mapping[str, int], digests: Sequence[str], images: str) -> None:
    """Each picture goes whole to one split."""
    paths, others = survey(Path(images).expanduser())
    if list(paths) != digests:
        raise AnnealabError(f"the pictures in {images} changed during the run; run again")
    shares = dict.fromkeys(SPLITS, 0.2) | {"train": 0.6}
    parts: dict[str, list[np.ndarray]] = {name: [] for name in SPLITS}
    places = []
    # From one picture: it bounds the memory, and can fill any split.
    quota = -(-5 * max(sizes.values()) // max(1, len(paths)))
    for digest, path in tqdm(paths.items(), "pictures", disable=None):
        try:
            tiles = _scatter(_tiles(read_picture(path)), quota)
        except NotAPicture as stray:
            others[path] = str(stray).replace(str(path), "it")
            places.append({"digest": digest, "split": LEFT_OUT, "why": others[path]})
            continue
        if len(tiles):
            split = min(SPLITS, key=lambda name: len(parts[name]) / shares[name])
            parts[split].append(tiles)
            places.append({"digest": digest, "split": split})
        else:
            others[path] = f"it is smaller than {SIDE}×{SIDE}"
            places.append({"digest": digest, "split": LEFT_OUT, "why": others[path]})
    for path, why in others.items():
        print(f"{path} is left out: {why}")
    if not all(parts.values()):
        raise AnnealabError(f"images: the three splits need three different pictures of at least {SIDE}×{SIDE} pixels")
    write_csv(job.out / "pictures.csv", places)
    for name, part in parts.items():
        np.save(job.out / f"{name}.npy", _scatter(np.concatenate(part), sizes[name]))
