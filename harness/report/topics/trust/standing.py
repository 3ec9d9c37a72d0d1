"""Can each judge be trusted? The analysis decides, so that a gate and a sentence cannot differ."""

import math
from collections.abc import Iterator

from harness.analyses.agreement.correlation import CORRELATION
from harness.analyses.agreement.labels import CONFUSION
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.rows import Row
from harness.analyses.trust.alternative import ALT_ADVANTAGE, ALT_WINNING_RATE, FEWEST_ITEMS, LEAST_ALPHA, Bar
from harness.analyses.trust.chance import CONSTANT_AGREEMENT, JUDGE_KAPPA
from harness.analyses.trust.standing import (
    BIAS_LEVEL,
    SLIGHT,
    STANDING,
    TOTALS_MARGIN,
    USEFUL_LEVEL,
    Grounds,
    Lack,
    Standing,
)
from harness.analyses.trust.totals import LABEL_OFFSET, OFFSET
from harness.report.charts.canvas import Axis, Series
from harness.report.charts.forest import Forest, Line
from harness.report.claims import Claim, Kind, Outcome
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit, marks
from harness.report.gauge import correlation_gauge
from harness.report.topics.agreement.labels import missed_label
from harness.report.topics.trust.ranking import grounds_of, leader, ranked
from harness.report.units import NUMBER, PERCENT, POINTS, SIGNED_NUMBER, SIGNED_POINTS, Unit
from harness.report.wording import count, joined, judge_label, people, sentence

USEFUL = Kind("useful", SLIGHT, USEFUL_LEVEL, USEFUL_LEVEL)
BIASED = Kind("biased_totals", level=BIAS_LEVEL, screen_level=BIAS_LEVEL)
STANDS_IN = Kind("stands_in", screen_level=0)
"""It shows that a difference is within the allowance, as "absent" does, and so takes no part of the screen's level."""

_IN_BRIEF = {
    Standing.CHANCE: "no better than chance",
    Standing.BIASED: "useful",
    Standing.USEFUL: "useful",
    Standing.STANDS_IN: "can stand in",
}
_STEPS = {
    Lack.ITEMS: "label more items",
    Lack.LABELS: "label more items, or ones that are likelier to get another label",
    Lack.VERDICTS: "read its lost replies, and mend the prompt or the reading",
    Lack.PRECISION: "label more items: four times as many would halve the interval",
}
_BARRED = {
    Bar.NONE: "label a fresh sample whenever its model or prompt changes",
    Bar.ONE_RATING: "have a second person rate 100 of the items, to test whether it can stand in for a rater",
    Bar.FEW_SHARED: f"have each rater share {FEWEST_ITEMS} items with another, to test whether it can stand in for one",
    Bar.TRAILS: "it trails the raters, so read its misses on clear items and mend the prompt",
    Bar.UNPROVEN: "have more items rated twice: these are too few to show that it can stand in for a rater",
    Bar.UNRELIABLE: f"tighten the raters' guidelines: with an α below {LEAST_ALPHA}, matching one of them shows little",
    Bar.CONSTANT: "label more items with the rarer labels: it is not shown to match the raters better than a constant",
}


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    judges = evidence.once(ranked)
    lines = [Line(judge_label(evidence, judge), marks((Series(""), _defined(evidence, judge)))) for judge in judges]
    name, whom = "Correlation" if evidence.scale.graded else "Kappa", people(evidence, evidence.pool)
    yield Exhibit(
        "standing",
        "Can each judge be trusted?",
        Forest(lines, Axis(f"{name} with {whom}", NUMBER, NUMBER.tick, (0, 1), reference=0)),
        "At 1 the judge is perfect, and at 0 it does no better than guessing with the same habits.",
        claims=[
            _claim(evidence, judge)
            for judge in judges
            if not evidence.is_baseline(judge) and evidence.verdicts(**evidence.headline(judge)).scored.any()
        ],
    )


def standing_of(evidence: Evidence, judge: str) -> Standing | None:
    row = evidence.one(STANDING, **evidence.headline(judge), pool=evidence.pool)
    return Standing(int(row.estimate)) if row else None


def in_brief(evidence: Evidence, judge: str) -> str:
    standing = standing_of(evidence, judge)
    if standing is None:
        return "too little data"
    return _IN_BRIEF[standing] + ", totals biased" * (standing > Standing.CHANCE and grounds_of(evidence, judge).biased)


def _skill(evidence: Evidence, judge: str) -> Row:
    metric, rule = (CORRELATION, "") if evidence.scale.graded else (JUDGE_KAPPA, "per_rater")
    return evidence.row(metric, **evidence.headline(judge), pool=evidence.pool, rule=rule)


def _defined(evidence: Evidence, judge: str) -> Row | None:
    return row if (row := _skill(evidence, judge)).defined else None


def _claim(evidence: Evidence, judge: str) -> Claim:
    key = {**evidence.headline(judge), "pool": evidence.pool}
    row, skill = evidence.row(STANDING, **key), _skill(evidence, judge)
    standing, grounds = standing_of(evidence, judge), grounds_of(evidence, judge)
    offset = evidence.one(OFFSET if evidence.scale.graded else LABEL_OFFSET, **key, subject=grounds.label)
    quoted = grounds.lack in (Lack.NONE, Lack.PRECISION) and not skill.shaky
    reasons = {
        "lack": sentence(row.note) * (grounds.lack is not Lack.PRECISION),
        "skill": _against_chance(evidence, skill) if quoted else "Its verdict never varies." * (standing is not None),
        "constant": _against_constant(evidence, skill) if quoted else "",
        "totals": _totals(evidence, offset, grounds.biased) if offset and quoted and not offset.shaky else "",
        "raters": _against_raters(evidence, key),
    }
    # With several pools the first screen is mostly the lean's, and this keeps to the one reason that decided.
    deciding = {Standing.BIASED: "totals", Standing.STANDS_IN: "raters"}.get(standing or Standing.CHANCE, "skill")
    first = {"lack", deciding} | ({"skill", "constant"} if not evidence.pairs else set())
    told = evidence.scale.graded or standing is Standing.USEFUL
    first |= {"totals"} if grounds.biased or (told and not evidence.pairs) else set()
    if standing and offset and reasons["totals"] and not grounds.biased:
        reasons["totals"] = joined(reasons["totals"], _not_found(evidence, offset))
    if standing and not grounds.biased and _fitted(evidence, judge):
        reasons["totals"] = "Its thresholds are fitted to give the same totals as these labels."
    step = _next_step(evidence, judge, standing, grounds)
    lead = 96 if not evidence.pairs else 0 if standing is None else 72 if standing else 79
    return Claim(
        {Standing.BIASED: BIASED, Standing.STANDS_IN: STANDS_IN}.get(standing or Standing.CHANCE, USEFUL),
        Outcome.CANNOT_TELL if standing is None else Outcome.FOUND if standing else Outcome.ABSENT,
        (row, skill, *filter(None, [offset])),
        _headline(evidence, judge, standing, grounds),
        joined(*(text for name, text in reasons.items() if name in first), f"Next: {step}.", evidence.copied(row)),
        lead if judge == leader(evidence) else 70 * (standing is Standing.CHANCE and not evidence.pairs),
        judge,
        tuple(text for name, text in reasons.items() if text and name not in first),
        correlation_gauge(skill)._replace(clear=standing is not None) if quoted else None,
        f"For {judge}, {step}." if standing in (Standing.CHANCE, Standing.BIASED) else "",
    )


def _fitted(evidence: Evidence, judge: str) -> bool:
    return evidence.verdicts(**evidence.headline(judge)).own_scale and not evidence.scale.paired


def _headline(evidence: Evidence, judge: str, standing: Standing | None, grounds: Grounds) -> str:
    against = f"Against the {evidence.pool} pool, " * bool(evidence.pairs)
    if standing is None:
        question = "is better than chance" if grounds.lack is Lack.PRECISION else "can be trusted"
        return f"{against}{'there' if against else 'There'} is too little data to say whether {judge} {question}."
    skill = _skill(evidence, judge)
    words = {
        Standing.CHANCE: f"is {'hardly' if skill.sign > 0 else 'no'} better than chance",
        Standing.BIASED: "is useful, but its totals are biased",
        Standing.USEFUL: "is useful" + ", with no bias found in its totals" * (not _fitted(evidence, judge)),
        Standing.STANDS_IN: "can stand in for a rater" + ", though its totals are biased" * grounds.biased,
    }
    return f"{against}{judge} {words[standing]}."


def _figure(row: Row, unit: Unit, found: bool) -> str:
    """With the interval that the standing rests on. A handful of raters can leave that for others like them open."""
    if found and not row.sign:
        return unit.figure(row._replace(rater_low=math.nan, rater_high=math.nan), "for these raters")
    return unit.figure(row)


def _against_chance(evidence: Evidence, skill: Row) -> str:
    name = f"correlation with {people(evidence, evidence.pool)}" if evidence.scale.graded else "kappa"
    standing = standing_of(evidence, str(skill.judge))
    narrowly = " A standing takes a clearer lead than that." * (standing is None and skill.sign > 0)
    return f"Its {name} is {_figure(skill, NUMBER, bool(standing))}, where 0 is chance.{narrowly}"


def _against_constant(evidence: Evidence, skill: Row) -> str:
    if evidence.scale.graded:
        return ""
    key = {"pool": skill.pool, "rule": "per_rater"}
    own = evidence.row(AGREEMENT, judge=skill.judge, condition=skill.condition, **key).estimate
    constant = evidence.row(CONSTANT_AGREEMENT, **key).estimate
    return f"It agrees {PERCENT(own)} of the time; always giving the commonest label would score {PERCENT(constant)}."


def _totals(evidence: Evidence, offset: Row, biased: bool) -> str:
    whom = people(evidence, evidence.pool)
    if not offset.subject:
        return f"Its mean rating differs from that of {whom} by {_figure(offset, SIGNED_NUMBER, biased)}."
    cells = evidence.table(
        CONFUSION, judge=offset.judge, condition=offset.condition, pool=offset.pool, rule="per_rater"
    )
    own, theirs = (cells["share"][cells[side] == offset.subject].sum() for side in ("verdict", "pool_label"))
    shares = f"{PERCENT(own)} of items, and {whom} on {PERCENT(theirs)}"
    return f"It says “{offset.subject}” on {shares}: {_figure(offset, SIGNED_POINTS, biased)}."


def _not_found(evidence: Evidence, offset: Row) -> str:
    """To find no bias is not to show that there is none."""
    credit, reach = evidence.scale.credit, max(map(abs, offset.interval or (0,)))
    unit, width = (POINTS, 1) if offset.subject or credit is None else (NUMBER, max(credit) - min(credit))
    if reach > TOTALS_MARGIN * width:
        return f"A bias of up to {unit.amount(reach)} could have been missed."
    return "That is too small to call a bias." * bool(offset.sign)


def _against_raters(evidence: Evidence, key: dict[str, str]) -> str:
    rates = [row for variant in ("", "clustered") if (row := evidence.one(ALT_WINNING_RATE, **key, variant=variant))]
    if not rates:
        return ""
    rate, advantage = min(rates, key=lambda row: row.estimate), evidence.row(ALT_ADVANTAGE, **key)
    points = f"{100 * evidence.results.manifest.settings.primary.allowance:g} points"
    shown = f"shown to be within {points} of {rate.estimate * rate.n:.0f} of {count(rate.n, 'rater')}"
    if not evidence.corpus.by_pool[evidence.pool].raters:
        shown = f"{'not ' * (not rate.estimate)}shown to be within {points} of a typical rater"
    return f"It matches the others as well as a rater does on {PERCENT(advantage.estimate)} of items, and is {shown}."


def _next_step(evidence: Evidence, judge: str, standing: Standing | None, grounds: Grounds) -> str:
    if standing is Standing.CHANCE:
        reversed_ = _skill(evidence, judge).side_of(-SLIGHT) < 0
        return "check whether its labels are reversed" if reversed_ else "rewrite its prompt, or try another model"
    missed = evidence.once(missed_label, judge)
    if missed and missed.row.pool == evidence.pool and grounds.lack in (Lack.NONE, Lack.PRECISION):
        return f"read the “{missed.row.subject}” items that it missed, and put what they share into its prompt"
    if standing is None:
        return _STEPS[grounds.lack]
    if not grounds.biased:
        return _BARRED[grounds.bar]
    if evidence.results.manifest.settings.sample.source == "all":
        return "report the corrected score, not the judge's own"
    return "let your labels correct its totals, with `sample: {from: all}` and the unrated items"
