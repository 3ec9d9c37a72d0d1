"""Measure two runs on one criterion: every difference, the tests, and the items that changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from harness.analyses.agreement.labels import RECALL, groups_to_catch
from harness.analyses.figure import Caveat
from harness.analyses.inference import rows_of
from harness.analyses.results import Results
from harness.analyses.rows import Row
from harness.analyses.selection.widening import widened_change
from harness.analyses.selection.withholding import reason_to_withhold
from harness.analyses.study import Study
from harness.comparison import pairing
from harness.comparison.differences import Difference, differences, if_wrong, lost_verdicts, slice_differences
from harness.comparison.grades import GradeChange
from harness.comparison.items import CHANGED_ITEMS, changed_items
from harness.comparison.probes import probe_differences, probes_dropped
from harness.comparison.significance import McNemarResult, is_tested, paired_test
from harness.gates import Gated
from harness.messages import public
from harness.stats.arrays import Bools
from harness.stats.statistic import Interval

_LEAST_SHARED = 0.5
"""A comparison on a smaller share of A's items is incomplete."""


class VerdictCounts(NamedTuple):
    """How many of one judge's headline verdicts were compared, and how many changed."""

    items: int
    changed: int
    lost: int
    """Of those that changed, the items that have a verdict in A and none in B."""


@dataclass(frozen=True)
class Compared:
    """The measurements of two runs on one criterion, before any claim is decided."""

    results: Results
    """B's corpus and settings, with the differences for rows."""
    own: list[tuple[float | None, float | None]]
    """For each row, A's figure and B's."""
    tests: list[McNemarResult | None]
    tallies: dict[str, VerdictCounts]
    """The counts for each judge that is tested, by B's name for it."""
    gated: Gated
    unchecked: list[str]
    """A sentence for each judge of which the comparison cannot say whether it got worse."""
    changes_of_setup: list[str]
    """Sentences on the judges that were renamed or added."""
    label_words: dict[str, str]
    """For the failure and its opposite, the labels that each stands for."""
    grades: Sequence[GradeChange] = ()
    alarms: Sequence[str] = ()
    """A sentence for each alarm that rings in B and did not in A."""
    items_left_out: Sequence[str] = ()
    """Sentences on the items of B that were not compared."""
    other_periods: Sequence[str] = ()
    """A sentence on how few of the compared items are of B's graded periods, unless all are."""

    @cached_property
    def figures(self) -> pd.DataFrame:
        return self.results.figures.join(pd.DataFrame(self.own, columns=["a", "b"], dtype=float))

    @property
    def items(self) -> pd.DataFrame:
        return self.results.typed_tables[CHANGED_ITEMS]


def measure(earlier: Study, later: Study) -> Compared:
    """Estimate every difference between the two runs, and test the headline ones."""
    study = pairing.shared_study(earlier, later)
    pairs = pairing.pair_up(earlier, later)
    pool = study.graded_pool
    asked = pairing.in_both_samples(earlier, later)
    headlines = _headlines(earlier, later, pairs)
    found: list[tuple[Difference, McNemarResult | None]] = []
    compared: list[pairing.VerdictPair] = []
    for pair in pairs:
        own_differences = list(differences(study, pair))
        if pair in headlines:
            own_differences += (*lost_verdicts(study, pair, pool, asked), *slice_differences(study, pair, pool))
        for difference in own_differences:
            tested = pair in headlines and is_tested(study, difference.figure, pool)
            found.append((difference, paired_test(study, pair, difference.figure, asked) if tested else None))
        compared += [pair] * len(own_differences)
    for pair in headlines:
        found += probe_differences(study, earlier, later, pair)
    wrong = {row.key: row for pair in pairs for row in rows_of(if_wrong(study, pair, asked))}
    left_out = pairing.judges_left_out(earlier, later)
    unchecked = [*left_out.values(), *_unfinished(earlier, "A"), *_unfinished(later, "B")]
    unchecked += (
        f"{pair.after.judge} was not compared, since no item has its verdict in both runs."
        for pair in headlines
        if not (pair.before.scored & pair.after.scored).any()
    )
    for pair in headlines:
        unchecked += probes_dropped(earlier, later, pair)
    if (shared := asked.sum()) < _LEAST_SHARED * (judged := earlier.sample.drawn.sum()):
        unchecked.append(f"B has only {shared:,} of the {judged:,} rated items that A judged.")
    rows = list[Row]()
    own = list[tuple[float | None, float | None]]()
    tests = list[McNemarResult | None]()
    estimated = list(rows_of(one.figure for one, _ in found))
    estimated[: len(compared)] = (
        widened_change(study, row, *pair) for row, pair in zip(estimated, compared, strict=False)
    )
    for row, (difference, test) in zip(estimated, found, strict=True):
        if reason := _why_withheld(later, row):
            rows.append(row.emptied(reason))
            if test and row.metric is RECALL:
                unchecked.append(f"The recalls of {row.judge} are withheld: {reason}.")
        else:
            rows.append(_with_worst_case(row, wrong))
        own.append((None, None) if reason else (difference.a, difference.b))
        tests.append(None if reason else test)
    warnings = (*pairing.differences_of_corpus(earlier, later), *pairing.unseen_strata(study, pairs))
    warnings += tuple(pairing.leaks_of_runs(earlier, later))
    results = Results(
        manifest=study.manifest,
        corpus=study.corpus,
        sample=study.sample,
        verdicts=study.verdict_rows,
        rows=rows,
        typed_tables={CHANGED_ITEMS: pd.concat(changed_items(study, pair, pool, asked) for pair in headlines)},
        caveats=tuple(Caveat(public(text), serious=True) for text in warnings),
        rule=study.rule,
        primary={pair.after.judge: pair.after.condition.name for pair in headlines},
        whole_sample=study.sample,
        all_verdicts=study.verdict_rows,
        graded_pool=study.graded_pool,
        selections=study.selections,
        disputed=study.disputed,
    )
    tallies = {pair.after.judge: _tally(pair, asked) for pair in headlines}
    gated = Gated(study.manifest.criterion, study.scale, rows, study.rule, True, left_out, wrong, later.selections)
    setup = pairing.changes_of_judges(earlier, later)
    words = {group.subject: group.words for group in groups_to_catch(study)}
    return Compared(results, own, tests, tallies, gated, unchecked, setup, words)


def _headlines(earlier: Study, later: Study, pairs: list[pairing.VerdictPair]) -> list[pairing.VerdictPair]:
    """Return the pairs that are tested for a change.

    Baselines would only add to the number of comparisons, so they are left out unless they are all there is.
    """
    headlines = [pair for pair in pairs if pairing.is_headline(earlier, later, pair)]
    before = earlier.manifest.baselines
    after = later.manifest.baselines
    return [pair for pair in headlines if pair.before.judge not in before or pair.after.judge not in after] or headlines


def _why_withheld(later: Study, row: Row) -> str:
    """Return why a difference is withheld, or "".

    It is withheld where B's own figure is, or if it needs other weights than the primary pool's.
    """
    if reason := reason_to_withhold(later, row.metric.name, row.judge, row.pool):
        return reason
    for pool in filter(None, row.pool if isinstance(row.pool, tuple) else [row.pool]):
        if later.weighted_for(pool) is not later.population.rated:
            return f"the items that {pool} rated were chosen in another way than the primary pool's"
    return ""


def _with_worst_case(row: Row, wrong: dict[tuple[object, ...], Row]) -> Row:
    other = wrong.get(row.key)
    if other is None or not (row.defined and other.defined):
        return row
    return row._replace(worst=Interval(*sorted((row.estimate, other.estimate))))


def _unfinished(run: Study, name: str) -> list[str]:
    return [f"{judge.name} did not finish in {name}." for judge in run.manifest.judges if judge.stopped]


def _tally(pair: pairing.VerdictPair, asked: Bools) -> VerdictCounts:
    before, after = pair
    items = asked & (before.scored | before.lost)
    changed = items & (before.label != after.label)
    return VerdictCounts(int(items.sum()), int(changed.sum()), int((changed & ~after.scored).sum()))
