"""The results that gates are applied to, and which of them each gate selects."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from harness.analyses.correction import recalls
from harness.analyses.correction.corrected import CORRECTED_SCORE
from harness.analyses.figure import Figure, declared
from harness.analyses.inference import rows_of
from harness.analyses.keys import Metric, Name, Pair, Slice
from harness.analyses.periods.alarms import ALARMS, PERIODS
from harness.analyses.periods.findings import Finding, findings
from harness.analyses.raters.flags import RATER_FLAG
from harness.analyses.replies.missing import counted_wrong, without_verdict
from harness.analyses.results import ANALYSES, Results
from harness.analyses.rows import KEY, Row
from harness.analyses.selection.selection import Selection
from harness.analyses.selection.withholding import withhold
from harness.analyses.slices import differences as slices
from harness.analyses.study import Study
from harness.config.settings import Gate
from harness.corpus.scale import Scale
from harness.errors import suggest
from harness.messages import Message, private, public
from harness.store.folder import Snapshot

_SIDED = ("subject", "slice")
"""The parts of a key in which a pair is always a difference."""


class Gated(NamedTuple):
    """One criterion's results, with all that the gates need to know of them. In a run without criteria, its name is
    empty.
    """

    criterion: str
    scale: Scale
    rows: Sequence[Row]
    rule: str = "per_rater"
    """The headline rule."""
    differences: bool = False
    """Whether the rows are changes from one run to another."""
    judges_left_out: Mapping[str, str] = {}
    """The judges that have no rows, each with a sentence that says why."""
    if_wrong: Mapping[tuple[object, ...], Row] = {}
    """By `Row.key`, what a row would be if each item with no verdict had been judged wrongly."""
    selections: Mapping[str, Selection] = {}
    """How each pool's items were chosen."""
    alarms: Sequence[Finding] = ()
    """What the alarms for periods found."""
    current_from: Mapping[str, Slice] = {}
    """For each pool whose current periods are not all the periods, the first of them."""


def gated(results: Results, snapshot: Snapshot) -> Gated:
    """Prepare an audit's results for the gates, with what they need to know of the verdicts that are missing."""
    manifest = results.manifest
    left_out = {
        judge.name: f"{judge.name} has no verdict on any rated item."
        for judge in manifest.judges
        if judge.name not in results.primary and judge.backend != "baseline" and len(results.corpus.ratings)
    }
    audit = Gated(manifest.criterion, results.corpus.scale, results.rows, results.rule, judges_left_out=left_out)
    audit = audit._replace(selections=results.selections)
    if ALARMS in results.typed_tables:
        periods = results.typed_tables[PERIODS].groupby("pool")
        starts = {str(pool): own["slice"][own["current"]].iloc[0] for pool, own in periods if not own["current"].all()}
        audit = audit._replace(alarms=findings(results.typed_tables[ALARMS]), current_from=starts)
    rows = [row for gate in manifest.settings.gates for row in selected(gate, audit) if _depends_on_being_right(row)]
    return audit._replace(if_wrong=_if_wrong(Study(snapshot, results.all_verdicts).rated, rows) if rows else {})


def _depends_on_being_right(row: Row) -> bool:
    return bool(isinstance(row.judge, str) and row.judge and row.pool and row.metric.better)


def _if_wrong(study: Study, rows: Sequence[Row]) -> dict[tuple[object, ...], Row]:
    """Work out these rows again, with a wrong verdict on each item that has none."""
    gaps = {verdicts: without_verdict(study, verdicts) for verdicts in study.verdicts}
    affected = {(verdicts.judge, verdicts.condition.name) for verdicts, items in gaps.items() if items.any()}
    rows = [row for row in rows if (row.judge, row.condition) in affected and row.pool in study.corpus.pools]
    found: dict[tuple[object, ...], Row] = {}
    for pool in {str(row.pool) for row in rows}:
        wrong = [counted_wrong(study, verdicts, items, pool) for verdicts, items in gaps.items()]
        filled = study.weighted_for(pool).with_verdicts(wrong)
        wanted = {_without_variant(row) for row in rows if row.pool == pool}
        metrics = {row.metric for row in rows if not row.slice}
        analyses = [analysis for analysis in ANALYSES if metrics & set(declared([analysis], Metric))]
        if any(row.slice for row in rows):
            analyses += [slices, recalls]
        outputs = (output for analysis in analyses for output in analysis.analyse(filled))
        figures = (output for output in outputs if isinstance(output, Figure) and _without_variant(output) in wanted)
        found |= {row.key: row for row in withhold(study, rows_of(figures))}
    return found


def _without_variant(row: Row | Figure) -> tuple[object, ...]:
    """Return the key without its variant, since the variant `as_drawn` is made only after the analyses."""
    return tuple(getattr(row, part) for part in KEY if part != "variant")


def named_parts(gate: Gate) -> dict[str, str]:
    """The parts of the result key that the gate fixes."""
    return {part: value for part in KEY if (value := getattr(gate, part)) is not None}


def key_message(metric: str, part: str, value: str) -> Message:
    """Mark one part of a result's key as public or private.

    A slice may be private, and so is the rater who is the subject of a flag.
    """
    if part == "slice":
        return private(value, kind="slice")
    return private(value, kind="rater") if (metric, part) == (RATER_FLAG.name, "subject") else public(value)


def selected(gate: Gate, audit: Gated) -> list[Row]:
    """The rows that a gate limits. With no `rule`, each figure is taken under the headline rule. A figure that does
    not exist under that rule, as `erasure` does not under `per_rater`, is taken under the nearest default."""
    wanted = named_parts(gate)
    if gate.metric == CORRECTED_SCORE.name:
        # Its other subjects are models and their differences, which no one limit would suit.
        wanted.setdefault("subject", "")
    by_rule: dict[tuple[object, ...], dict[str, Row]] = {}
    for row in audit.rows:
        if all(str(getattr(row, part)) == value for part, value in wanted.items()):
            by_rule.setdefault((row.judge, row.pool, row.condition, row.subject), {})[row.rule] = row
    chosen = []
    for rows in by_rule.values():
        preferred = [rows[rule] for rule in (audit.rule, "per_rater", audit.scale.majority) if rule in rows]
        chosen += preferred[:1] or list(rows.values())
    return chosen


def unmatched(gate: Gate, rows: Sequence[Row]) -> tuple[str, str]:
    """Return the first part of the gate's key that no result has, and a sentence on that.

    Both are empty if all match.
    """
    for part, value in named_parts(gate).items():
        present = sorted({str(getattr(row, part)) for row in rows} - {""})
        candidates = rows
        if not (rows := [row for row in rows if str(getattr(row, part)) == value]):
            hint = public(f"These results have no {part}.")
            if spelling := _in_the_other_order(candidates, part, value):
                # Turning the pair round for the user would guess at which sign the limit was meant for.
                hint = public("The pair is in the other order: write '") + key_message(gate.metric, part, spelling)
                hint += public("', and set the limit for the second minus the first." if part in _SIDED else "'.")
            elif present:
                names = suggest(value, present)
                hint = private(names, instead="Check the config.") if part in ("subject", "slice") else public(names)
            if not value:
                return part, public(f"Every result for {gate.metric} has a {part}, and the gate names none. ") + hint
            whose = "" if part == "metric" else f" for {gate.metric}"
            return part, public(f"No result{whose} has {part} '") + key_message(gate.metric, part, value) + public(
                "'. "
            ) + hint
    return "", ""


def _in_the_other_order(rows: Sequence[Row], part: str, typed: str) -> str:
    """The value that results have in this part of their key, if `typed` is that with its pair turned round; or ""."""

    def turned(value: Name | Slice) -> Name | Slice:
        if isinstance(value, Slice):
            return Slice((column, Pair(*one[::-1]) if isinstance(one, Pair) else one) for column, one in value)
        return Pair(*value[::-1]) if isinstance(value, Pair) else value

    return next((str(value) for row in rows if str(turned(value := getattr(row, part))) == typed), "")
