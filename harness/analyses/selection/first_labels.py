"""Takes the results that compare raters with each other from the labels as first given.

A re-check corrects one rater at a time. On the settled labels, raters would seem to split where they share an error.
"""

from harness.analyses.figure import Analysis, Caveat, Figure, Outputs, Table, declared
from harness.analyses.keys import Metric, TableKind
from harness.analyses.study import Study

BETWEEN_RATERS = {
    *("raw_agreement", "alpha", "kappa", "ac1", "slice_gap", "weak_slices", "hotspots", "hotspot_examples"),
    *("human_agreement", "human_lean", "human_correlation_lean"),
    *("pool_gap", "disagreement_between", "disagreement_within", "disagreement_systematic", "disagreement_random"),
    *("rater_flag", "flagged_share", "raters", "identical_share", "suspect_items", "drift", "rater_repeat_agreement"),
}
"""The names of those metrics and tables."""


def for_comparing_raters(study: Study) -> Study:
    """The study as first labelled, if a pool was re-checked whose raters share items. Otherwise the study itself."""
    for pool, ratings in study.corpus.by_pool.items():
        if ratings.overlaps and study.selections[pool].second_phase:
            return study.as_first_labelled(pool)
    return study


def run_analysis(study: Study, analysis: Analysis) -> Outputs:
    """What the analysis yields. After a re-check, one that compares raters runs on both sets of labels."""
    first = for_comparing_raters(study)
    if first is study or not _names(analysis) & BETWEEN_RATERS:
        yield from analysis.analyse(study)
        return
    yield from filter(_is_between_raters, analysis.analyse(first))
    yield from (output for output in analysis.analyse(study) if not _is_between_raters(output))


def _names(analysis: Analysis) -> set[str]:
    metrics, tables = declared([analysis], Metric), declared([analysis], TableKind)
    return {metric.name for metric in metrics} | {table.name for table in tables}


def _is_between_raters(output: Figure | Table | Caveat) -> bool:
    """The caveats of such an analysis are about its raters too."""
    if isinstance(output, Caveat):
        return True
    return (output.metric if isinstance(output, Figure) else output.kind).name in BETWEEN_RATERS
