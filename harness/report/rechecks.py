"""What a re-check found about one judge, in words."""

from harness.analyses.selection.recheck_tables import RECHECKED_MISSES
from harness.report.context import ReportContext
from harness.report.wording import count, joined, sentence


def recheck_in_words(context: ReportContext, judge: str, condition: str) -> str:
    """Say how many of the judge's misses were the rater's own, and how many errors the two shared.

    It is "" unless the figures against the graded pool allow for a re-check.
    """
    second_phase = context.selection.second_phase
    table = context.index.table(RECHECKED_MISSES, judge=judge, condition=condition, pool=context.pool)
    if second_phase is None or table.empty:
        return ""
    misses, own, blind, agreements, shared = map(
        int, table.iloc[0][["misses", "raters_own", "raters_own_blind", "agreements", "shared_errors"]]
    )
    found = []
    if misses:
        whose = f"{own:,} {'was' if own == 1 else 'were'}" if own else "none was"
        whose += f" the rater's own {'mistakes' if own > 1 else 'mistake'}{_when_changed(own, blind)}"
        found.append(f"of {count(misses, 're-checked disagreement')}, {whose}")
    if agreements:
        errors = f"{shared:,} {'was an error' if shared == 1 else 'were errors'}" if shared else "none was an error"
        found.append(f"of {count(agreements, 're-checked agreement')}, {errors} that rater and judge shared")
    if not found:
        return ""
    unchecked = count(second_phase.unchecked, "label")
    rest = f"The figures allow for the {unchecked} not re-checked, which widens their intervals."
    outside = f"Newer labels and those of other raters, {second_phase.outside:,} in all, count as first given."
    return joined(
        sentence("; ".join(found)),
        rest if second_phase.unchecked else "",
        outside if second_phase.outside else "",
    )


def _when_changed(changed: int, blind: int) -> str:
    """Say how many labels changed without the judge's influence, since seeing its case sways a rater."""
    if not changed:
        return ""
    if blind == changed:
        return " (corrected blind)"
    if not blind:
        return " (corrected only after seeing the judge's case)"
    return f" ({blind:,} corrected blind, and {changed - blind:,} only after seeing the judge's case)"
