"""Run every analysis, and gather what they yield."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from harness.analyses.agreement import (
    between_judges,
    changes,
    correlation,
    humans,
    labels,
    lean,
    levels,
    scores,
    subsample,
)
from harness.analyses.bias import preferences
from harness.analyses.correction import corrected, recalls
from harness.analyses.figure import Analysis, Caveat, Figure, Table, declared
from harness.analyses.history.tables import JudgeHistory
from harness.analyses.inference import rows_of
from harness.analyses.item_traits import item_traits
from harness.analyses.keys import UNRATED_ITEMS, Metric, Pair, TableKind, spelt
from harness.analyses.leaderboards import rankings
from harness.analyses.periods import alarms
from harness.analyses.pools import coefficients, divergence, gap, label_gaps, systematic, within
from harness.analyses.raters import drift, flags, identical, speed, without_flagged
from harness.analyses.replies import coverage, losses, parsing, unusable, usage
from harness.analyses.review import automatic, queue, routing
from harness.analyses.rows import Row, tabulate
from harness.analyses.selection import recheck_tables
from harness.analyses.selection.selection import Selection
from harness.analyses.selection.widening import widened
from harness.analyses.selection.withholding import outputs_of, withhold
from harness.analyses.slices import differences, hotspots
from harness.analyses.stability import (
    confidence,
    drivers,
    factors,
    kinds,
    order,
    probabilities,
    probes,
    repeats,
    steadiness,
    success,
)
from harness.analyses.study import Study
from harness.analyses.trust import (
    alternative,
    baselines,
    chance,
    choice,
    errors,
    expected,
    leaks,
    skill,
    standing,
    totals,
)
from harness.analyses.trust import slices as weak_slices
from harness.corpus.corpus import Corpus
from harness.corpus.sample import Role, Sample
from harness.messages import marked
from harness.progress import working
from harness.store.folder import Snapshot
from harness.store.manifest import Manifest

ANALYSES: list[Analysis] = [
    *(within, gap, label_gaps, divergence, rankings),
    *(coverage, levels, lean, correlation, humans, labels, changes, scores, subsample),
    *(order, repeats, unusable, losses, parsing, usage),
    *(probes, success, factors, preferences, kinds, probabilities, steadiness, confidence, drivers),
    *(flags, without_flagged, identical, speed, drift, coefficients, systematic, differences, hotspots, routing, queue),
    *(corrected, recalls, alarms, recheck_tables, automatic),
    *(chance, totals, choice, errors, alternative, skill, baselines, expected, weak_slices, standing, leaks),
]
"""Every analysis, in the order of results.csv."""
_NEED_NO_LABELS: list[Analysis] = [
    *(order, repeats, probes, success, factors, probabilities, steadiness, drivers),
    between_judges,
]
"""The analyses that run on the unrated items where too few are rated."""


def metrics() -> dict[str, Metric]:
    return {metric.name: metric for metric in declared([*ANALYSES, *_NEED_NO_LABELS], Metric)}


@dataclass(frozen=True)
class Results:
    """Everything that the analyses found and the report reads."""

    manifest: Manifest
    corpus: Corpus
    sample: Sample
    verdicts: pd.DataFrame
    rows: list[Row]
    typed_tables: dict[TableKind, pd.DataFrame]
    caveats: tuple[Caveat, ...]
    """From the corpus, the sweep and the analyses."""
    rule: str
    """The rule of the headline figures."""
    primary: dict[str, str]
    """Each judge's headline condition. A judge with no verdicts is absent."""
    whole_sample: Sample
    all_verdicts: pd.DataFrame
    """With `whole_sample`, it includes the items that nobody rated, which `corpus`, `sample` and `verdicts` leave out
    unless no item is rated.
    """
    graded_pool: str
    """The pool against which judges are graded and chosen."""
    selections: dict[str, Selection]
    """How each pool's items were chosen, with the figures that are withheld as a result and the warnings."""
    disputed: dict[Pair, str]
    """The pairs of pools that cannot be compared, with the reason."""
    history: tuple[JudgeHistory, ...] = field(default=(), kw_only=True)
    """The judges that have had several versions."""

    @cached_property
    def figures(self) -> pd.DataFrame:
        return tabulate(self.rows)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {kind.name: spelt(table) for kind, table in self.typed_tables.items()}


def analyse(snapshot: Snapshot, verdicts: pd.DataFrame) -> Results:
    return analyse_study(Study(snapshot, verdicts))


def analyse_study(whole: Study) -> Results:
    """Run the analyses on the study of all a run's items."""
    study, manifest = whole.rated, whole.manifest
    study.weights.find_patterns(item_traits(study))
    analyses: list[Analysis] = ANALYSES if len(study.corpus) else [corrected, alarms, automatic]
    outputs: list[Table | Caveat] = []
    with working("Analysing") as tell:
        rows = withhold(study, [widened(study, row) for row in rows_of(_figures(study, analyses, outputs, tell))])
        rows = leaks.withhold_flattered(study, rows, study.unprobed)
        if not len(study.corpus):
            without_labels = [coverage, unusable, losses, parsing, usage, *_NEED_NO_LABELS]
            rows += rows_of(_figures(whole.unrated, without_labels, outputs, tell))
        elif (whole.sample.subsample & (whole.sample.role == Role.UNRATED)).any():
            rows += _beside_few_labels(study, outputs, tell)
    described = study if len(study.corpus) else whole.unrated
    caveats = [Caveat(marked(text, ""), serious=True) for text in (*manifest.corpus.warnings, *manifest.warnings)]
    caveats += [output for output in outputs if isinstance(output, Caveat)]
    return Results(
        manifest,
        study.corpus if len(study.corpus) else whole.corpus,
        described.sample,
        described.verdict_rows,
        rows,
        {output.kind: output.rows for output in outputs if isinstance(output, Table)},
        tuple(dict.fromkeys(caveats)),
        study.rule,
        {judge: found.condition.name for judge, found in described.primary.items()},
        whole.sample,
        whole.verdict_rows,
        study.graded_pool,
        study.selections,
        study.disputed,
    )


def _beside_few_labels(study: Study, rest: list[Table | Caveat], tell: Callable[[str], None]) -> list[Row]:
    """Run the analyses that need no labels on the unrated items, in a run that has a few rated ones too.

    Return their rows, with the slice `UNRATED_ITEMS`, and append their tables to `rest` under names of their own. A
    judge is left out unless it ran the same conditions on both kinds of item, which a recorded one may not have.
    """
    unrated = study.population.unrated
    ran = [{(one.judge, one.condition.name) for one in part.verdicts} for part in (study, unrated)]
    uneven = {judge for judge, _ in ran[0] ^ ran[1]}
    unrated.verdicts = [verdicts for verdicts in unrated.verdicts if verdicts.judge not in uneven]
    outputs: list[Table | Caveat] = []
    rows = rows_of(_figures(unrated, _NEED_NO_LABELS, outputs, tell))
    rest += [Table(table.kind.of_unrated_items(), table.rows) for table in outputs if isinstance(table, Table)]
    return [row._replace(slice=UNRATED_ITEMS) for row in rows if row.defined]


def _figures(
    study: Study, analyses: list[Analysis], rest: list[Table | Caveat], tell: Callable[[str], None]
) -> Iterator[Figure]:
    """Run the analyses and yield their figures. Their tables and caveats are appended to `rest`."""
    made = 0
    for number, analysis in enumerate(analyses, 1):
        for output in outputs_of(study, analysis) if study.corpus.pools else analysis.analyse(study):
            if isinstance(output, Figure):
                made += 1
                if made % 50 == 1:
                    tell(f"step {number} of {len(analyses)}, {made:,} results")
                yield output
            else:
                rest.append(output)
