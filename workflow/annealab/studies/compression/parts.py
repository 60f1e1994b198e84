"""The compression study's four parts of the results, and what their summaries are told."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from annealab.bpp import BPPS
from annealab.studies.compression.methods import Method, listed
from annealab.studies.compression.results.methods import figure_names
from annealab.studies.compression.results.paper import TABLE
from annealab.studies.compression.runs import SHORT
from annealab.studies.compression.settings import BASELINE_NAMES, READINGS_BPP, Values
from annealab.studies.compression.study import TITLES, CompressionStudy
from annealab.studies.part import Expectation, Part, Tolerances, expect_verdicts

RESULTS = "annealab.studies.compression.results"

# Our trainers give the same bits everywhere. A baseline's last bits depend on BLAS or on a codec's version, and in a
# user's optimiser such a difference can change the whole run.
BASELINE_TOLERANCES: dict[str, tuple[float, float]]
USER_TOLERANCES: dict[str, tuple[float, float]]
BASELINE_TOLERANCES = {"mse": (0, 0.002), "ssim": (0.0005, 0), "actual_bpp": (0, 0.002)}
BASELINE_TOLERANCES |= dict.fromkeys(("psnr", "psnr_hvs", "psnr_mean"), (0.01, 0))
USER_TOLERANCES = {"ssim": (0.01, 0)} | dict.fromkeys(("mse", "test_mse", "validation_mse", "halfway_mse"), (0, 0.05))
USER_TOLERANCES |= dict.fromkeys(("psnr", "psnr_hvs", "psnr_mean"), (0.25, 0))


def _get_tolerances(study: CompressionStudy) -> dict[str, Tolerances]:
    user_methods = [name for name, method in study.methods.items() if method.is_user_defined]
    return dict.fromkeys(BASELINE_NAMES, BASELINE_TOLERANCES) | dict.fromkeys(user_methods, USER_TOLERANCES)


def compression_parts(study: CompressionStudy) -> list[Part]:
    data = ["cifar10", "images"] if study.source == "cifar10" else ["images"]
    return [
        replace(part, work=[*data, part.name])
        for part in (_table(study), _audit(study), _claims(study), _tuning(study))
    ]


def _settings(study: CompressionStudy, methods: Mapping[str, Method], *keys: str) -> dict[str, Any]:
    data = study.config.compression.model_dump(include={"data", "split"})
    shared = {"budget": study.config.budget, "images": study.pictures and list(study.pictures), "compression": data}
    return shared | study.config.model_dump(include=set(keys)) | {"methods": _as_config(methods)}


def _as_config(methods: Mapping[str, Method]) -> Values:
    return {name: method.as_config() | method.identity() for name, method in methods.items()}


def _table(study: CompressionStudy) -> Part:
    runs, baselines = study.runs("compression"), study.config.compression.baselines
    names = [*dict.fromkeys(run.method for run in runs), *baselines]
    published = study.source == "cifar10" and set(TABLE) & set(names)
    data = {"reproduction.csv": published, "pictures.csv": study.pictures}
    tables = {
        "reproduction": published,
        "table1": published,
        "methods": True,
        "settings": study.methods,
    }
    expectations = [Expectation("compression.csv", ("method", "bpp", "seed"), tolerances=_get_tolerances(study))]
    if published:
        expectations.append(Expectation("data/compression/reproduction.csv", ("method", "metric", "bpp")))
    return Part(
        "compression",
        _settings(study, study.table_methods, "compression", "search"),
        tables=[name for name, wanted in tables.items() if wanted],
        data=("about.json", "curves.csv", "samples.npz", "filters.npz", *filter(data.get, data)),
        figures=figure_names(names),
        drawing=f"{RESULTS}.table_figures",
        expectations=expectations,
        obstacle="" if names else "methods: the table needs at least one method or baseline",
    )


def _time_limit(settings: Values) -> Values:
    return {"time_limit": settings["time_limit"], "planned": settings["iterations"]} if settings["time_limit"] else {}


def table_summary(study: CompressionStudy) -> Values:
    rows = []
    for seed in study.config.compression.seeds:
        for name, bpp, *_ in study.table_runs(seed):
            exact = name == "search" or study.table_methods[name].traits.exact
            row = {
                "method": name,
                "bpp": bpp,
                "seed": seed,
                "exact": exact,
                "note": study.recorded.note(name, bpp, seed),
            }
            rows.append(row | ({} if name == "search" else _time_limit(study.table_methods[name].settings[bpp])))
    rows += [
        {"method": name, "bpp": bpp, "seed": seed, "exact": False, "note": ""}  # a baseline does not use its seed
        for name in study.config.compression.baselines
        for bpp in BPPS
        for seed in study.config.compression.seeds
    ]
    enough = {name: method.traits.enough_iterations for name, method in study.table_methods.items()}
    about = study.about("compression") | {"methods": listed(study.table_methods), "recorded": study.recorded.sources()}
    return {
        "rows": rows,
        "enough_iterations": enough,
        "about": about,
        "pictures": study.pictures,
        "left_out": study.left_out,
    }


def _audit(study: CompressionStudy) -> Part:
    split, obstacle = study.config.compression.split, ""
    if not study.config.recordings:
        obstacle = "recordings: null leaves nothing to audit"
    elif not study.recorded.of_this_data:
        obstacle = (
            f"nothing to audit: no recording was made on {TITLES[study.source]} with {split.train:,} training and "
            f"{split.validation:,} validation images. The shipped ones need the laptop budget's data."
        )
    settings = study.config.model_dump(include={"audit"}) | {"recorded": list(study.recorded.of_this_data)}
    check = Expectation("audit.csv", ("recording",), ignored=("replayed_machines", "replayed_iterations"))
    return Part("audit", settings, tables=["recordings"], expectations=[check], obstacle=obstacle)


def _claims(study: CompressionStudy) -> Part:
    obstacle = ""
    if study.config.images:
        obstacle = "the paper's claims are not judged on your own pictures; leave out images"
    elif missing := study.long.missing():
        obstacle = f"the target claims needs methods.{missing[0]}; set it, or take claims out of parts"
    elif not study.long.verdicts:
        obstacle = "claims.verdicts: each of these needs a control that is not in methods"
    methods = _claim_methods(study)
    settings = _settings(study, {name: method for (name, short), method in methods.items() if short})
    long = _as_config({name: method for (name, short), method in methods.items() if not short})
    settings["claims"] = study.config.claims.model_dump() | {"methods": long}
    return Part(
        "claims",
        settings,
        tables=[*["yours"] * bool(study.long.guests), "runs", *["settings"] * bool(long)],
        data=("about.json", "curves.csv", "evidence.csv", "ratios.csv", "verdicts.csv"),
        figures=("time", *["evaluations"] * _is_counted(study), "evidence", "iterations"),
        drawing=f"{RESULTS}.claims_figures",
        expectations=[
            Expectation(
                "claims.csv", ("method", "bpp", "seed", "share"), ("seconds",), tolerances=_get_tolerances(study)
            ),
            *expect_verdicts("claims", "compression"),
        ],
        obstacle=obstacle,
    )


def _is_counted(study: CompressionStudy) -> bool:
    """Whether a method that joins the long runs can be shown by its evaluations."""
    return any(study.long.methods[name].traits.evaluations for name in study.long.guests)


def _claim_methods(study: CompressionStudy) -> dict[tuple[str, bool], Method]:
    """By name, and whether it is the short run's."""
    runs = (run for run in study.long if run.share == run.kind)
    return {(run.method, run.share == SHORT): study.long.method(run) for run in runs}


def claims_summary(study: CompressionStudy) -> Values:
    long = study.long
    runs = [run._asdict() | {"exact": long.method(run).traits.exact, "recorded": long.is_recorded(run)} for run in long]
    methods = {name: method for (name, short), method in _claim_methods(study).items() if not short}
    sources = {study.recorded.behind(*run[:3]).source() for run in long if long.is_recorded(run)}
    about = {"positions": study.positions("claims"), "methods": listed(methods), "recorded": sorted(sources)}
    about["evaluations"] = {name: method.traits.evaluations for (name, _), method in _claim_methods(study).items()}
    about |= {"matched": long.matched} if long.matched else {}
    return {
        "runs": runs,
        "verdicts": long.verdicts,
        "about": study.about("claims") | about | {"guests": long.guests, "counted": _is_counted(study)},
    }


def _tuning(study: CompressionStudy) -> Part:
    settings = _settings(study, {})
    settings["tuning"] = study.config.tuning.model_dump() | {"table": {}, "claims": {}, "readings": {}}
    for (runs, name), tuning in study.tuned.items():
        settings["tuning"][runs][name] = (
            tuning.method.as_config() | tuning.method.identity() | {"tuned": list(tuning.keys.values())}
        )
    data, obstacle = (
        ("about.json", "trials.csv", "effects.csv"),
        "" if study.tuned else "tuning: it lists none of the methods",
    )
    tables = ["winners", *["readings"] * bool(settings["tuning"]["readings"])]
    keys = ("runs", "method", "bpp", "trial")
    trials = Expectation("data/tuning/trials.csv", keys, tolerances=_get_tolerances(study))
    return Part("tuning", settings, tables, data, ["effects"], f"{RESULTS}.tuning_figures", [trials], obstacle=obstacle)


def tuning_summary(study: CompressionStudy) -> Values:
    about = {"positions": study.positions("tuning"), "share": study.config.tuning.claims_share}
    searches = [[*key, search.method.settings[READINGS_BPP]["iterations"]] for key, search in study.tuned.items()]
    return {"searches": searches, "about": study.about("tuning") | about}
