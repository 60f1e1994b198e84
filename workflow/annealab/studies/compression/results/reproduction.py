"""Whether each cell of the paper's Table 1 reproduces."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from annealab.bpp import BENEATH, BPPS
from annealab.files import Row
from annealab.studies.compression.results.methods import LIMITED, METRICS, label
from annealab.studies.compression.results.paper import TABLE, published
from annealab.studies.compression.settings import RECORDED_SUFFIX

BETTER, MATCHES, WORSE, TOO_SHORT, UNLIKE = "better", "matches", "worse", "too short to tell", "not comparable"
TOLERANCES = {"mse": 0.05, "psnr": 0.2, "ssim": 0.015}  # the first is relative
RULE = (
    "A cell matches within 5% in MSE, 0.2 dB in PSNR or 0.015 in SSIM. The paper's variant of PSNR-HVS is unknown, and "
    "its hours depend on the hardware."
)


def outcome(metric: str, ours: float, theirs: float, short: bool) -> str:
    if metric not in TOLERANCES:
        return UNLIKE
    lead = 1 - ours / theirs if metric == "mse" else ours - theirs
    if lead < -TOLERANCES[metric]:
        return TOO_SHORT if short else WORSE
    return BETTER if lead > TOLERANCES[metric] else MATCHES


def cells(groups: Mapping[tuple[str, float], Sequence[Row]]) -> list[Row]:
    """For the longest run of each published method."""
    rows: list[Row] = []
    for name in TABLE:
        method = name + RECORDED_SUFFIX if (name + RECORDED_SUFFIX, BPPS[0]) in groups else name
        for metric in METRICS if (method, BPPS[0]) in groups else ():
            for bpp in BPPS:
                group = groups[method, bpp]
                short = group[0]["note"] == LIMITED or (method != name and bpp in BENEATH)
                values = {"ours": fmean(row[metric] for row in group), "paper": published(name, metric, bpp)}
                result = outcome(metric, values["ours"], values["paper"], short)
                rows.append({"method": method, "metric": metric, "bpp": bpp} | values | {"outcome": result})
    return rows


def table(rows: Sequence[Row]) -> list[dict[str, str]]:
    lines: dict[tuple[str, str], dict[str, str]] = {}
    for row in rows:
        title, _, printed = METRICS[row["metric"]]
        line = lines.setdefault((row["method"], title), {"Method": label(row["method"]), "Measure": title})
        line[f"{row['bpp']:g} bits"] = f"{row['ours']:{printed}} ({row['paper']:{printed}}): {row['outcome']}"
    return list(lines.values())
