"""A user's methods beside the others, machine by machine."""

from collections.abc import Collection, Iterator, Mapping
from statistics import fmean

from annealab.studies.compression.results.judgement import spell
from annealab.studies.compression.results.methods import label, origin
from annealab.studies.compression.results.progress import Runs, Seeds
from annealab.studies.compression.results.ratios import Ratio, mean_ratio, mean_time
from annealab.studies.compression.results.statements import case_name
from annealab.studies.compression.runs import SHORT

CAPTION = (
    "Each method of yours against every other: its MSE over the rival's, so below 1 is better, with 95% intervals from "
    "pairing by position and seed. At equal cost both are read on validation, where the shorter run ends. A dash "
    "means that the longer one had not yet been judged, or that its iterations are not evaluations of this objective."
)
MATCHED_CAPTION = (
    "A rival such as annealing-for-NAME has the budget of your method NAME, and settings that were tuned for about "
    "that length. At equal cost it replaces the long run, whose settings suit only its end."
)


def rival_rows(
    runs: Runs, guests: Collection[str], evaluations: Mapping[str, int], matched: Mapping[str, Mapping[str, str]]
) -> Iterator[dict[str, str]]:
    """Yield a row for each guest, case and rival.

    `evaluations` has those in an iteration of each method, and 0 where it makes none. `matched` is `LongRuns.matched`.
    """
    for (name, *case), ours in runs.items():
        for (rival, *their_case), theirs in sorted(runs.items(), key=lambda item: item[0]):
            rivalry = name in guests and rival != name and case == their_case and case[1] != SHORT
            stand_ins = matched.get(name, {})
            is_for_other_guest = origin(rival) == "matched" and rival not in stand_ins.values()
            if rivalry and not is_for_other_guest and (seeds := ours.keys() & theirs.keys()):
                counted = [
                    _by_evaluations(each, evaluations[method]) for each, method in ((ours, name), (theirs, rival))
                ]
                count, by_count = _at_equal_cost(*counted) if evaluations[name] * evaluations[rival] else (0, "–")
                seconds, by_time = _at_equal_cost(ours, theirs)
                if rival in stand_ins:
                    count, by_count, by_time = 0, "–", "–"
                yield {
                    "Method": label(name),
                    "Case": case_name(*case),  # type: ignore[arg-type]
                    "Rival": label(rival),
                    "Seeds": str(len(seeds)),
                    "At equal evaluations": by_count,
                    "Evaluations": f"{count:,.0f}" if count else "–",
                    "At equal time": by_time,
                    "Seconds": f"{seconds:,.2f}",
                    "At both ends, on the test split": _cell(mean_ratio(lambda a, b: a.test / b.test, ours, theirs)),
                }


def _by_evaluations(seeds: Seeds, each: int) -> Seeds:
    """With evaluations for a clock."""
    return {seed: run._replace(seconds=each * run.iterations) for seed, run in seeds.items()}


def _at_equal_cost(ours: Seeds, theirs: Seeds) -> tuple[float, str]:
    cost = min(mean_time(ours), mean_time(theirs))
    first = max(fmean(run.seconds[0] for run in seeds.values()) for seeds in (ours, theirs))
    return cost, _cell(mean_ratio(lambda a, b: a.at(cost) / b.at(cost), ours, theirs)) if cost >= first else "–"


def _cell(ratio: Ratio) -> str:
    return spell(ratio.reach)
