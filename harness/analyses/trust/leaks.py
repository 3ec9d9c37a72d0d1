"""How many rated items stand in each judge's prompt, and which figures would be flattered by leaving them out."""

from collections.abc import Sequence

import numpy as np

from harness.analyses.agreement.labels import groups_to_catch
from harness.analyses.figure import Caveat, Figure, Measured, Outputs
from harness.analyses.keys import Metric, names_in
from harness.analyses.rows import Row
from harness.analyses.selection.withholding import CORRECTED
from harness.analyses.study import Study
from harness.analyses.trust.grading import Ungraded, UngradedCause, grade_inputs
from harness.messages import public, spaced
from harness.verdicts.by_item import Verdicts

LEAKED_ITEMS = Metric("leaked_items", "count").means(
    "The rated items whose text stands in the judge's prompt. The variant `left_out` counts those that no other "
    "version judged cleanly."
)


def analyse(study: Study) -> Outputs:
    told = set()
    for verdicts in (*study.primary.values(), *study.unprobed):
        leaked, left_out = int(verdicts.leaked.sum()), int(verdicts.left_out.sum())
        if not leaked or verdicts in told:
            continue
        told.add(verdicts)
        yield Figure(LEAKED_ITEMS, Measured(leaked), **verdicts.key)
        yield Figure(LEAKED_ITEMS, Measured(left_out), **verdicts.key, variant="left_out")
        primary = study.primary[verdicts.judge]
        if verdicts is primary or (verdicts.leaked & ~primary.leaked).any():
            yield Caveat(spaced(*map(public, _in_words(study, verdicts, leaked, left_out))), serious=True)


def _in_words(study: Study, verdicts: Verdicts, leaked: int, left_out: int) -> list[str]:
    who = verdicts.judge
    if verdicts is not study.primary[who]:
        who += f" under {verdicts.condition.name}"
    if any(judge.members for judge in study.manifest.judges if judge.name == verdicts.judge):
        who = f"a member of {who}"
    items = "held-out items" if study.manifest.final else "rated items"
    sentences = [f"The prompt of {who} holds {leaked:,} of the {items}, which earn no credit for it."]
    if kept := leaked - left_out:
        keep = "keeps its verdict" if kept == 1 else "keep their verdicts"
        sentences.append(f"{kept:,} {keep} from the last version without {'it' if kept == 1 else 'them'}.")
        sentences.append("So the figures can be too low, and no edit can show a gain on an item that stays pasted.")
    if left_out:
        sentences.append(f"{left_out:,} {'is' if left_out == 1 else 'are'} left out, for lack of a clean verdict.")
        sentences.append(_effect_of_leaving_out(study, verdicts))
    return sentences


def _effect_of_leaving_out(study: Study, verdicts: Verdicts) -> str:
    pool, failure = study.graded_pool, study.settings.primary.failure
    if why_flattered(study, verdicts, pool):
        return "If they are its misses, the rest would flatter it, so its figures against people are withheld."
    group = next((one for one in groups_to_catch(study) if one.subject == failure), None)
    if group and not study.withheld(verdicts.judge, pool).problem:
        failures = study.aggregated_labels(pool, "per_rater") @ group.members
        failures = failures * study.weighted.weights(verdicts.scored | verdicts.left_out)
        if failures @ verdicts.left_out > 0:
            caught = np.nan_to_num(verdicts.single_call @ group.members) * verdicts.scored
            return f"Counting them as misses, it catches {failures @ caught / failures.sum():.0%} of the failures."
    return "If they are its misses, its figures flatter it."


def why_flattered(study: Study, verdicts: Verdicts, pool: str) -> str:
    """The reason to withhold the judge's figures against the pool because of leaked items, or ""."""
    if not verdicts.left_out.any():
        return ""
    inputs = grade_inputs(study, verdicts, pool)
    return inputs.reason if isinstance(inputs, Ungraded) and inputs.lack is UngradedCause.LEAKS else ""


def withhold_flattered(study: Study, rows: Sequence[Row], among: Sequence[Verdicts]) -> list[Row]:
    """The rows, with a judge's figures against a pool emptied wherever `why_flattered` gives a reason."""
    reasons = {
        (verdicts.judge, verdicts.condition.name, pool): reason
        for verdicts in among
        for pool in study.corpus.pools
        if (reason := why_flattered(study, verdicts, pool))
    }
    if not reasons:
        return list(rows)

    def checked(row: Row) -> Row:
        if row.metric.name in (*CORRECTED, "standing"):
            return row
        formats = [name.partition("+")[0] for name in names_in(row.condition)]
        for (judge, condition, pool), reason in reasons.items():
            if judge in names_in(row.judge) and condition in formats and pool in names_in(row.pool):
                return row.emptied(reason)
        return row

    return list(map(checked, rows))
