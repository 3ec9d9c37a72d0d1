"""What a grade does not cover: items that no label speaks for, and comparisons that the judge is seen to get wrong."""

from harness.report.context import ReportContext
from harness.report.topics import correction
from harness.report.topics.groups.comparison import comparison_of
from harness.report.topics.groups.differences import misjudges_a_difference


def qualified_grade(context: ReportContext, judge: str, grade: str, weakness: str) -> str:
    """The words that follow the judge's name where a grade's usual advice would not hold, and otherwise "".

    `weakness` is the clause that says why it is not fit to gate on, if it is not.
    """
    if compared := _wrongly_compared(context, judge):
        if weakness:
            return (
                f"is {grade}: use it for triage, but not for trends, since it misjudges how {compared} differ, nor as "
                f"a gate, since {weakness}."
            )
        return f"is {grade} over all items, but it misjudges how {compared} differ, so do not compare by it alone."
    if context.selection.of_earlier_items:
        fact = context.selection.no_score.problem.removesuffix(", and no label speaks for them")
        nor = f", nor as a gate on any, since {weakness}" if weakness else ""
        return f"is {grade} only where it was checked: {fact}, so do not rely on it for those{nor}."
    return ""


def _wrongly_compared(context: ReportContext, judge: str) -> str:
    """Which the report shows this judge to compare wrongly: "the groups", "the models", or neither."""
    if (comparison := comparison_of(context)) and misjudges_a_difference(comparison, judge):
        return "the groups"
    claims = (claim for subsection in correction.subsections(context) for claim in subsection.claims)
    return "the models" if any(claim.leads and claim.found and claim.judge == judge for claim in claims) else ""
