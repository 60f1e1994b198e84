"""From a statement's ratios to its verdict."""

import math
from collections.abc import Collection
from typing import NamedTuple

from annealab.files import Row
from annealab.reporting.verdicts import Interval, Outcome, Verdict, all_of
from annealab.studies.compression.results.progress import Runs
from annealab.studies.compression.results.ratios import Ratio
from annealab.studies.compression.results.statements import OTHER_READING, PUBLISHED, VARIANTS, Statement
from annealab.studies.compression.settings import READING


class Finding(NamedTuple):
    scope: str
    statement: Statement
    ratios: dict[str, Ratio]  # by case
    decisive: bool  # whether the data are the paper's

    def outcome(self, ratio: Ratio) -> Outcome:
        return ratio.reach.within(*self.statement.bounds) if self.decisive else Outcome.UNDECIDED

    def verdict(self, rests_on: str) -> Verdict:
        number, text, published, measure, bounds, _ = self.statement
        return Verdict(
            study="compression",
            number=number,
            scope=self.scope,
            claim=text,
            verdict=all_of(list(map(self.outcome, self.ratios.values()))),
            published=published,
            ours=f"{measure}: {'; '.join(f'{spell(r.by_position)} at {case}' for case, r in self.ratios.items())}.",
            rule=f"{measure} is {_spell_range(*bounds)} in every case, even if the runs went on.",
            rests_on=rests_on,
            evidence=[self._cells(case, ratio) for case, ratio in self.ratios.items()],
        )

    def _cells(self, case: str, ratio: Ratio) -> dict[str, str]:
        _, low, high = ratio.by_seed
        return {
            "Case": case,
            "Ratio, by position": spell(ratio.by_position),
            "By seed": f"[{_number(low)}, {_number(high)}]" if math.isfinite(high) else "one seed",
            "If the runs went on": _spell_range(*ratio.reach[1:]) if ratio.fall < 1 or ratio.rise > 1 else "the same",
            "Outcome": self.outcome(ratio),
        }

    def numbers(self) -> list[Row]:
        """For the figure."""
        about = {"scope": self.scope, "number": self.statement.number, "claim": self.statement.text}
        about |= dict(zip(("least", "most"), self.statement.bounds, strict=True))
        return [
            about
            | {"case": case}
            | ratio.by_position._asdict()
            | {"floor": ratio.reach.low, "ceiling": ratio.reach.high}
            for case, ratio in self.ratios.items()
        ]


def _number(value: float) -> str:
    return f"{value:.3f}" if value < 2 else f"{value:.1f}" if value < 100 else f"{value:,.0f}"


def spell(ratio: Interval) -> str:
    return _number(ratio.mean) + f" [{_number(ratio.low)}, {_number(ratio.high)}]" * math.isfinite(ratio.high)


def _spell_range(low: float, high: float) -> str:
    least, most = (_number(bound).removesuffix(".000") for bound in (low, high))
    if high == math.inf:
        return f"above {least}" if low else "anything"
    return f"{least} to {most}" if low else f"below {most}"


def judge(runs: Runs, numbers: Collection[int], decisive: bool) -> list[Finding]:
    variants = VARIANTS + OTHER_READING * any(method == READING for method, _, _ in runs)
    return [
        Finding(scope, statement, dict(statement.evidence(runs)), decisive)
        for scope, statements in (("published methods", PUBLISHED), ("our variants", variants))
        for statement in sorted(statements, key=lambda statement: statement.number)
        if statement.number in numbers
    ]
