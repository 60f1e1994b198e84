"""The numbers of the target `compression`: the scores, the paper's Table 1, and what the figures need."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from annealab import modelfile
from annealab.files import Row, read_csv, read_json, write_csv, write_json
from annealab.reporting.tables import save_table
from annealab.reporting.verdicts import interval
from annealab.store.job import Job
from annealab.studies.compression.results import reproduction
from annealab.studies.compression.results.methods import (
    LIMITED,
    METRICS,
    clock_unit,
    label,
    origin,
    recorded_caveat,
    settings_rows,
)
from annealab.studies.compression.results.paper import TABLE, published
from annealab.studies.compression.settings import LEFT_OUT, RECORDED_SUFFIX

FILTER_POSITION = 27  # a central patch

Groups = Mapping[tuple[str, float], list[Row]]


def read_curve(curve: Path, clock: Path) -> list[dict[str, Any]]:
    """A recorded layer's seconds are empty."""
    return [point | time for point, time in zip(read_csv(curve), read_csv(clock), strict=True)]


def summarise(
    job: Job,
    rows: Sequence[Row],
    enough_iterations: Mapping[str, int],
    about: Mapping[str, Any],
    pictures: Mapping[str, str] | None,
    left_out: Mapping[str, str],
) -> None:
    """Each list of inputs follows `rows`. The baselines come last, and have no curves, clocks or models.

    `pictures` has the name of each of the user's own, by its digest, and `left_out` says why other files are not.
    """
    results, curves, groups = [], [], defaultdict(list)
    trainings = (read_curve(*paths) for paths in zip(job.inputs["curves"], job.inputs["clocks"], strict=True))
    for row, scores in zip(rows, job.inputs["scores"], strict=True):
        key, curve = {name: row[name] for name in ("method", "bpp", "seed")}, next(trainings, [])
        result = key | read_json(scores) | {"exact": row["exact"]}
        iterations = int(curve[-1]["iteration"]) if curve else None
        limited = (iterations or 0) < enough_iterations.get(row["method"], 0)
        result |= {"iterations": iterations, "origin": origin(row["method"]), "data": about["source"]}
        notes = [LIMITED] * limited + [note for point in curve if (note := point.pop("note", ""))]
        if (iterations or 0) < row.get("planned", 0):
            notes.append(f"{iterations:,} of {row['planned']:,} iterations fitted the limit of {row['time_limit']:g} s")
        results.append(result | {"note": row["note"] or "; ".join(notes)})
        groups[row["method"], row["bpp"]].append(results[-1] | {"seconds": curve[-1]["seconds"] if curve else ""})
        curves += [key | point for point in curve if row["seed"] == rows[0]["seed"]]

    about = {**about, "images": results[0]["images"], "seeds": len({row["seed"] for row in rows})}
    write_csv(job.out / "compression.csv", results)
    write_csv(job.out / "curves.csv", curves)
    write_json(job.out / "about.json", about)
    if pictures:
        shares = read_csv(job.inputs["pictures"])
        named = [{"picture": pictures[share.pop("digest")]} | share for share in shares]
        named += [{"picture": name, "split": LEFT_OUT, "why": why} for name, why in left_out.items()]
        write_csv(job.out / "pictures.csv", sorted(named, key=lambda row: (row["split"], row["picture"])))
    _save_pictures(job, rows)
    _save_tables(job.out, groups, about)


def _save_pictures(job: Job, rows: Sequence[Row]) -> None:
    samples: dict[str, np.ndarray] = {}
    filters: dict[str, np.ndarray] = {}
    for row, pictures, model in zip_longest(rows, job.inputs["samples"], job.inputs["models"]):
        if row["seed"] == rows[0]["seed"] and origin(row["method"]) != "control":
            with np.load(pictures) as file:
                samples |= {"originals": file["originals"][:4], f"{row['method']}@{row['bpp']}": file["decoded"][:4]}
            if row["bpp"] == 1.5 and model:
                kind, arrays = modelfile.read(model)
                filters |= {row["method"]: arrays["weights"][FILTER_POSITION, :-1]} if kind == "network" else {}
    np.savez_compressed(job.out / "samples.npz", allow_pickle=False, **samples)
    np.savez_compressed(job.out / "filters.npz", allow_pickle=False, **filters)


def _cell(group: Sequence[Row], metric: str) -> str:
    return format(interval([row[metric] for row in group]), METRICS[metric][1])


def _note(group: Sequence[Row], seeds: int) -> str:
    """Each seed has a recording of its own, or none."""
    if seeds > 1 and group[0]["origin"] == "recorded":
        return ". ".join(f"Seed {row['seed']}: {row['note']}" for row in group)
    return group[0]["note"]


def _save_table_1(out: Path, lines: Sequence[Row], seconds: str, remarks: str) -> None:
    """In print, ours and theirs share a cell. `seconds` names a column of `lines`."""
    wide, printed = [], []
    for line in lines:
        if (method := line["Method"].removesuffix(RECORDED_SUFFIX)) not in TABLE:
            continue
        bpp, name = float(line["Bits a pixel"]), {column: line[column] for column in ("Method", "Bits a pixel")}
        pairs = {
            title: (line[title], format(published(method, metric, bpp), spec))
            for metric, (title, _, spec) in METRICS.items()
        }
        apart = {
            column: cell
            for title, pair in pairs.items()
            for column, cell in zip((title, f"{title}, paper"), pair, strict=True)
        }
        times = {seconds: line[seconds], "Hours, paper": f"{published(method, 'hours', bpp):g}"}
        wide.append(name | apart | times | {"Note": line["Note"]})
        name["Method"] = label(line["Method"], short=line["Note"].startswith(LIMITED))
        printed.append(name | {title: f"{ours} ({theirs})" for title, (ours, theirs) in pairs.items()})
    caption = f"The paper's Table 1: our value, then theirs. {remarks}"
    save_table(out, "compression-table1", caption, wide, printed)


def _save_tables(out: Path, groups: Groups, about: Mapping[str, Any]) -> None:
    seeds = "One seed." if about["seeds"] == 1 else f"Means of {about['seeds']} seeds, with 95% intervals."
    caveat = recorded_caveat(about)
    if caveat and about["seeds"] > 1:
        seeds += " A recorded row has only the seeds that its note lists."
    basis = f"{about['images']:,} test images of {about['data']}, at the {about['budget']} budget. {seeds}"
    unit = clock_unit(about)
    everything = []
    for (method, bpp), group in groups.items():
        name = {"Method": method, "Bits a pixel": f"{bpp:g}", "Origin": origin(method)}
        scores = {title: _cell(group, metric) for metric, (title, _, _) in METRICS.items()}
        seconds = f"{fmean(float(row['seconds']) for row in group):.1f}" if group[0]["seconds"] else ""
        spent = {"Bits spent": f"{fmean(row['actual_bpp'] for row in group):.3f}", unit.capitalize(): seconds}
        everything.append(name | scores | spent | {"Note": _note(group, about["seeds"])})
    if about["source"] == "cifar10" and (cells := reproduction.cells(groups)):
        question = "Does the paper's Table 1 reproduce? Its own values are in parentheses."
        caption = f"{question} {reproduction.RULE} {basis}{caveat}"
        write_csv(out / "reproduction.csv", cells)
        save_table(out, "compression-reproduction", caption, reproduction.table(cells))
        _save_table_1(out, everything, unit.capitalize(), f"{basis} The two PSNR-HVS variants differ.{caveat}")
    caption = f"All methods. {basis} PSNR is in dB. At 0.75 bits a network's time is its upper layer's alone.{caveat}"
    save_table(out, "compression-methods", caption, everything)
    if about["methods"]:
        caption = f"The settings behind the table, at 3 / 1.5 / 0.75 bits a pixel. The paper gives none.{caveat}"
        save_table(out, "compression-settings", caption, settings_rows(about["methods"]))
