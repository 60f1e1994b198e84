"""What a results folder found, in a few sentences."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from annealab.files import Row, read_csv, read_json
from annealab.reporting.verdicts import YOURS, Outcome
from annealab.studies.compression.results.reproduction import BETTER, MATCHES, TOO_SHORT, UNLIKE
from annealab.studies.compression.results.statements import AT_PAPERS_RATIO, IN_THE_END
from annealab.studies.compression.settings import LEFT_OUT, RECORDED_SUFFIX

PICTURES = "data/compression/pictures.csv"
NAMED = 5  # of the files that are left out
PREDICATES = {Outcome.HOLDS: "holds", Outcome.FAILS: "does not hold", Outcome.UNDECIDED: "is undecided"}


def rows_of(path: Path) -> list[dict[str, str]]:
    """Empty for a part that is not there."""
    return read_csv(path) if path.exists() else []


def stand_in(folder: Path) -> str:
    """The name of the images, unless they are the paper's."""
    paths = (folder / "data" / part / "about.json" for part in ("compression", "claims"))
    return next(
        (about["data"] for path in paths if path.exists() and (about := read_json(path))["source"] != "cifar10"), ""
    )


def mean_errors(folder: Path) -> dict[str, dict[str, float]]:
    """The table's test MSE, by method and rate."""
    errors: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows_of(folder / "compression.csv"):
        errors[row["method"]][row["bpp"]].append(float(row["mse"]))
    return {method: {bpp: fmean(seeds) for bpp, seeds in by_bpp.items()} for method, by_bpp in errors.items()}


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _tally(verdicts: Sequence[Row]) -> str:
    counts = Counter(Outcome(row["verdict"]) for row in verdicts)
    plural = {Outcome.HOLDS: "hold", Outcome.FAILS: "do not hold", Outcome.UNDECIDED: "are undecided"}
    return _listed(
        [f"{counts[each]} {(PREDICATES if counts[each] == 1 else plural)[each]}" for each in Outcome if counts[each]]
    )


def _reproduction(cells: Sequence[Row]) -> str:
    outcomes: dict[str, list[str]] = defaultdict(list)
    for cell in filter(lambda cell: cell["outcome"] != UNLIKE, cells):
        outcomes[cell["method"].removesuffix(RECORDED_SUFFIX)].append(cell["outcome"])
    scores = [
        f"{each.count(MATCHES) + each.count(BETTER)} of {len(each)} with {method}"
        + f" ({each.count(TOO_SHORT)} ran too briefly to tell)" * (TOO_SHORT in each)
        for method, each in outcomes.items()
    ]
    return f"Of the compression paper's published MSE, PSNR and SSIM scores, we match or pass {_listed(scores)}."


def _conclusion(verdicts: Sequence[Row]) -> str:
    main = [
        PREDICATES[Outcome(row["verdict"])]
        for row in verdicts
        if row["claim"].startswith((AT_PAPERS_RATIO, IN_THE_END))
    ]
    tally = f"{len(verdicts)} statements that were judged, {_tally(verdicts)}."
    if not main:
        return f"Of the compression paper's {tally}"
    return (
        f"Against an Adam that is tuned as well, its conclusion that annealing is best {main[0]} at its own ratio of "
        f"training times, and {main[1]} for unlimited time; of its {tally}"
    )


def sentences(folder: Path) -> Iterator[str]:
    verdicts = defaultdict(list)
    for row in rows_of(folder / "verdicts.csv"):
        if row["scope"] == YOURS:
            yield f"{row['claim'].removesuffix('.')}: {row['verdict']}."
        if row["scope"] == "published methods":
            verdicts[row["study"]].append(row)
    if names := [row["picture"] for row in rows_of(folder / PICTURES) if row["split"] == LEFT_OUT]:
        more = [f"{len(names) - NAMED:,} more"] * (len(names) > NAMED)
        yield f"Files left out: {len(names):,}, namely {_listed(names[:NAMED] + more)}. {PICTURES} says why."
    if data := stand_in(folder):
        if errors := mean_errors(folder):
            winners = [min(errors, key=lambda method: errors[method][bpp]) for bpp in next(iter(errors.values()))]
            yield f"This run coded {data} with {len(errors)} methods."
            best = _listed(winners if len(set(winners)) > 1 else winners[:1])
            yield f"At 3, 1.5 and 0.75 bits a pixel, the least test errors were those of {best}."
        yield "These are not the papers' data, so the run says nothing about their claims."
        return
    if cells := rows_of(folder / "data/compression/reproduction.csv"):
        yield _reproduction(cells)
    if compression := verdicts["compression"]:
        yield _conclusion(compression)
    if schedules := verdicts["schedules"]:
        yield f"Of the {len(schedules)} claims on learning-rate schedules, {_tally(schedules)}."
