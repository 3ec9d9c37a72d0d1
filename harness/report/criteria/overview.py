"""The first screen of a run with several criteria."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from harness.gates import GateOutcome
from harness.report.brief import Brief, Placed, brief, failed_gates
from harness.report.criteria import disagreement
from harness.report.criteria.grid import anchor, grid
from harness.report.data_files import by_criterion
from harness.report.evidence import Evidence
from harness.report.scorecard import Scorecard
from harness.report.spending import spending
from harness.report.topics import Section
from harness.report.wording import across_criteria, count, listed

_FINDINGS = 3
"""The grid takes the room of further ones."""
_REPETITION = 0.5


@dataclass(frozen=True, kw_only=True)
class Overview(Brief):
    audits: Mapping[str, Evidence]
    briefs: Mapping[str, Brief]
    """Both by criterion."""

    def claims(self) -> pd.DataFrame:
        first, tables = {finding.text for finding, _ in self.findings}, {"": super().claims()}
        for name, summary in self.briefs.items():
            table = summary.claims()
            tables[name] = table.assign(
                first_screen=table["first_screen"] & (f"{name}: " + table["sentence"]).isin(first)
            )
        return by_criterion(tables)


def overview(audits: Mapping[str, Evidence], gates: Sequence[GateOutcome]) -> Overview:
    briefs = {name: brief(evidence, ()) for name, evidence in audits.items()}
    across = [disagreement.exhibit(audits)] * (len(audits) > 1)
    findings = [Placed(claim, exhibit) for exhibit in across for claim in exhibit.claims if claim.weight]
    return Overview(
        name=next(iter(briefs.values())).name,
        scope=_scope(audits),
        failed_gates=failed_gates(gates),
        warnings=list(across_criteria({name: summary.warnings for name, summary in briefs.items()})),
        findings=[*findings, *_foremost(briefs)][:_FINDINGS],
        sections=[(Section("", []), across)],
        scorecard=Scorecard([], [], [], ""),
        gates=gates,
        to_review=sum(summary.to_review for summary in briefs.values()),
        cost=spending(*(one.results for one in audits.values())),
        grid=grid(audits),
        audits=audits,
        briefs=briefs,
    )


def _foremost(briefs: Mapping[str, Brief]) -> list[Placed]:
    """Each criterion's own findings, where one that repeats another's subject or criterion counts less."""
    every = [(name, placed) for name, summary in briefs.items() for placed in summary.findings]
    seen, chosen = Counter[object](), list[Placed]()

    def worth(entry: tuple[str, Placed]) -> float:
        name, (finding, _) = entry
        return finding.weight * math.pow(_REPETITION, seen[finding.kind] + seen[name] / 2)

    while every and len(chosen) < _FINDINGS:
        name, (finding, exhibit) = every.pop(max(range(len(every)), key=lambda place: worth(every[place])))
        seen.update((finding.kind, name))
        said = replace(finding, headline=f"{name}: {finding.headline}")
        chosen.append(Placed(said, replace(exhibit, name=anchor(name, exhibit.name))))
    return chosen


def _scope(audits: Mapping[str, Evidence]) -> str:
    first = next(iter(audits.values()))
    pools = list(dict.fromkeys(pool for one in audits.values() for pool in one.pools))
    criteria, yardsticks = count(len(audits), "criterion", "criteria"), sum(map(first.is_baseline, first.records))
    kinds = ((len(first.records) - yardsticks, "judge"), (yardsticks, "yardstick"))
    judges = listed([count(number, noun) for number, noun in kinds if number])
    if not any(len(one.corpus) for one in audits.values()):
        return f"{count(len(first.results.whole_sample.stratum), 'item')} on {criteria}, none of them rated yet."
    sizes = sorted({int(one.results.sample.drawn.sum()) if judges else len(one.corpus) for one in audits.values()})
    items = f"{sizes[0]:,} to " * (len(sizes) > 1) + count(sizes[-1], "rated item")
    people = f"{count(len(pools), 'pool')} of raters ({listed(pools)})" if len(pools) > 1 else "people's ratings"
    who = f"{judges} compared with {people}" if judges else people[0].upper() + people[1:]
    return f"{who} on {criteria}, with {items}{' each' * (len(audits) > 1)}."
