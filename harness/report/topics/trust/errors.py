"""Does a judge go wrong on items that are clear to people, and does it know which ones are not?"""

from collections.abc import Iterator

from harness.analyses.claim_rules import CLEAR, DOUBT
from harness.analyses.trust.errors import CLEAR_MISSES, CONTESTED_DOUBT
from harness.report.claims import Claim, decide, describe
from harness.report.context import ReportContext
from harness.report.links import items_link
from harness.report.subsection import Subsection
from harness.report.topics.trust.ranking import ranked
from harness.report.units import PERCENT
from harness.report.wording import count


def subsections(context: ReportContext) -> Iterator[Subsection]:
    judges = [judge for judge in ranked(context) if not context.is_baseline(judge)]
    claims = [claim for judge in judges for claim in _claims(context, judge)]
    links = [
        items_link(f"{judge}'s misses where raters {words}", judge=judge, only=only)
        for judge in dict.fromkeys(str(claim.judge) for claim in claims)
        for only, words in (("clear", "agree"), ("contested", "split"))
        if not context.results.manifest.final
    ]
    question = "Does the judge miss clear items, or those on which people split?"
    # On a rating scale, any judge is one step off on most items, so the share of exact misses says little.
    many_steps = context.scale.graded and len(context.scale.labels) > 2
    yield Subsection("errors", question, claims=claims, links=links, on_page="never" if many_steps else "always")


def _claims(context: ReportContext, judge: str) -> Iterator[Claim]:
    key = {**context.headline(judge), "pool": context.pool}
    raters = (f"{context.pool} " if context.pairs else "") + "raters"
    if row := context.index.one(CLEAR_MISSES, **key):
        yield describe(CLEAR, context, row).claim(
            f"how often {judge} contradicts {raters} who all agree",
            f"Where the {raters} all give the same label, {judge} gives another {PERCENT(row.estimate)} of the time.",
            figure=f"There are {count(row.n, 'such item')}, and the 95% interval is {PERCENT.interval(row)}."
            + (" That counts a difference of one step too." if context.scale.graded else ""),
        )
    if row := context.index.one(CONTESTED_DOUBT, **key):
        decision = decide(DOUBT, context, row, comparisons=len(context.real_judges))
        size = context.points.figure(row.toward(decision.sign)) if decision.found else context.signed_points.figure(row)
        yield decision.claim(
            f"whether {judge} has more doubt where the {raters} split",
            f"{judge} has {'more' if decision.sign > 0 else 'less'} doubt where the {raters} split.",
            f"{judge} is as sure where the {raters} split as where they agree, to within 5 {context.points.noun}.",
            figure=f"Its doubt, {row.note.partition(';')[0]}, differs by {size}.",
        )
