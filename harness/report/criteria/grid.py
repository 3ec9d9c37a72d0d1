"""Judges by criteria, with the people's own agreement beside them."""

from collections.abc import Iterator, Mapping

from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.labels import RECALL
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.pools.within import ALPHA_WITHIN
from harness.analyses.trust.chance import JUDGE_KAPPA
from harness.analyses.trust.standing import Standing
from harness.report.brief import Grid, GridCell, GridRow, Tone
from harness.report.evidence import Evidence
from harness.report.topics.trust.standing import in_brief, standing_of
from harness.report.units import NUMBER, PERCENT
from harness.report.wording import joined, judge_label, listed
from harness.spelling import slug

_TONES: dict[Standing | None, Tone] = {None: "", Standing.CHANCE: "poor", Standing.BIASED: "mixed"}


def anchor(criterion: str, name: object = "top") -> str:
    return f"{slug(criterion)}--{name}"


def grid(audits: Mapping[str, Evidence]) -> Grid:
    first = next(iter(audits.values()))
    judges = sorted(first.records, key=first.is_baseline)
    people = not judges or any(one.one(ALPHA_WITHIN, pool=one.pool) for one in audits.values())
    rows = []
    for name, evidence in audits.items():
        cells = [*(_judge(evidence, judge) for judge in judges), *[_people(evidence)] * people]
        rows.append(GridRow(name, anchor(name), [cell._replace(anchor=anchor(name, cell.anchor)) for cell in cells]))
    pools = listed(list(dict.fromkeys(one.pool for one in audits.values())))
    key = joined(
        f"All by the {pools} pool's ratings." * any(len(one.pools) > 1 for one in audits.values()),
        "For each coefficient, 0 is chance and 1 is perfect. Brackets hold 95% intervals.",
    )
    columns = [*(judge_label(first, judge) for judge in judges), *["Raters with each other"] * people]
    return Grid("Judges by criteria" if judges else "Criteria", columns, rows, key)


def _judge(evidence: Evidence, judge: str) -> GridCell:
    if not len(evidence.corpus):
        return GridCell("No ratings yet", (), "top")
    if judge not in evidence.judges:
        return GridCell("No verdicts", (), "about")
    key = evidence.headline(judge) | {"pool": evidence.pool}
    home = "standing" if judge in evidence.real_judges and evidence.one(AGREEMENT, **key) else "scorecard"
    words, tone = in_brief(evidence, judge).capitalize(), _TONES.get(standing_of(evidence, judge), "good")
    return GridCell(words, tuple(_figures(evidence, key)), home, tone)


def _figures(evidence: Evidence, key: dict[str, str]) -> Iterator[str]:
    failure = evidence.results.manifest.settings.primary.failure
    if failure and (recall := evidence.one(RECALL, **key, rule=evidence.rule, subject=failure)):
        yield f"finds {PERCENT.cell(recall)} of {f'only {recall.n:,} ' * recall.shaky}“{failure}”"
    if evidence.scale.graded and (correlation := evidence.one(CORRELATION, **key)):
        yield f"correlation {NUMBER.cell(correlation)}"
    elif kappa := evidence.one(JUDGE_KAPPA, **key, rule="per_rater"):
        yield f"kappa {NUMBER.cell(kappa)}"


def _people(evidence: Evidence) -> GridCell:
    if alpha := evidence.one(ALPHA_WITHIN, pool=evidence.pool):
        return GridCell(f"Alpha {NUMBER.cell(alpha)}", (), "within")
    return GridCell("Not measured", (), "input")
