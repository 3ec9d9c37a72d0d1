"""Measures each judge's versions against today's labels, and tests its last edit as `harness compare` would."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from harness.analyses.agreement.labels import RECALL, group_recall, groups_to_catch
from harness.analyses.figure import Caveat, Figure
from harness.analyses.history.tables import FIXED_BY_EDIT, HISTORY, JudgeHistory, VersionFigures
from harness.analyses.inference import rows_of
from harness.analyses.results import Results
from harness.analyses.rows import Row
from harness.analyses.selection.widening import widened
from harness.analyses.selection.withholding import withhold
from harness.analyses.study import Study
from harness.analyses.trust.leaks import withhold_flattered
from harness.analyses.trust.skill import skill_figure
from harness.comparison.edits import edit_sentence, prompt_edits, tuning_warning
from harness.comparison.findings import find
from harness.comparison.measure import Compared, measure
from harness.comparison.pairing import restricted
from harness.stats.arrays import Bools
from harness.store.calls import CallLog
from harness.store.folder import Snapshot
from harness.store.versions import Version, versions_of
from harness.verdicts.by_item import Verdicts, gather
from harness.verdicts.table import version_verdicts

_LEAST_SHARED = 0.5
"""An earlier version that judged a smaller share of today's items is scored on its own items. Otherwise it would shrink
the set on which all versions are compared.
"""


@dataclass(frozen=True)
class MeasuredHistory:
    """One criterion's history, before any change is decided."""

    table: pd.DataFrame
    judges: list[JudgeHistory]
    previous: dict[str, int]
    """For each judge whose last edit was measured, the number of the version before it."""
    last_edits: Compared | None
    warnings: list[Caveat]


def measure_history(snapshot: Snapshot, whole: Study, calls: CallLog) -> MeasuredHistory | None:
    """Score every version that the folder has seen on one criterion. None if there are no versions or no ratings."""
    manifest = snapshot.manifest
    known = {
        name: versions_of(calls, manifest.criterion, name) for name in calls.judges_with_versions(manifest.criterion)
    }
    if not known or not len(snapshot.corpus.ratings):
        return None
    study = whole.rated
    running = {record.name: record.version for record in manifest.judges if record.name in study.primary}
    rows, judges, warnings = list[dict[str, object]](), list[JudgeHistory](), list[Caveat]()
    previous, before, after = dict[str, int](), list[Verdicts](), list[Verdicts]()
    for name, versions in known.items():
        numbers = [version.number for version in versions]
        current = running[name] if running.get(name) in numbers else 0
        found = {
            one.number: study.primary[name] if one.number == current else _verdicts_of(one, snapshot, study, calls)
            for one in versions
        }
        judged = {number: one for number, one in found.items() if one and one.scored.any()}
        so_far = versions[: numbers.index(current) + 1] if current else []
        last = next((one.number for one in reversed(so_far[:-1]) if _overlap(judged, one.number, current)), 0)
        shared, together = _shared_items(judged, current, last)
        figures = {
            number: _figures(study, number, restricted(one, shared) if number in together else one)
            for number, one in sorted(judged.items())
        }
        for one in sorted(versions, key=lambda version: version.number):
            rows.append(_table_row(one, figures.get(one.number), one.number == current, one.number in together))
        if len(so_far) < 2:
            continue
        charted = tuple(one for number, one in figures.items() if number in together)
        hidden = next(record.hidden_prompts for record in manifest.judges if record.name == name)
        pasted = len(so_far[-1].leaked)
        judges.append(JudgeHistory(name, current, int(shared.sum()), charted, prompt_edits(so_far, hidden), pasted))
        if not manifest.config.get("holdout"):
            warnings.append(Caveat(tuning_warning(so_far), serious=True))
        if last:
            previous[name] = last
            before.append(judged[last])
            after.append(judged[current])
    last_edits = measure(_with_only(study, before), _with_only(study, after)) if previous else None
    return MeasuredHistory(pd.DataFrame(rows), judges, previous, last_edits, warnings)


def with_histories(audits: Sequence[Results], histories: Sequence[MeasuredHistory | None]) -> tuple[Results, ...]:
    """The results with each criterion's history. The edits are tested together, over all judges and criteria."""
    pairs = list(zip(audits, histories, strict=True))
    compared = {audit.manifest.criterion: one.last_edits for audit, one in pairs if one and one.last_edits}
    parts = {part.criterion: part for part in find((Path(), Path()), compared).parts} if compared else {}
    extended = []
    for audit, history in pairs:
        if history:
            part = parts.get(audit.manifest.criterion)
            tables = {HISTORY: history.table}
            if part:
                tables[FIXED_BY_EDIT] = part.items[["item", "judge", "change", "people", "a", "b"]]
            judges = []
            for judge in history.judges:
                sentence, worse = edit_sentence(judge, history.previous.get(judge.judge), part)
                judges.append(replace(judge, sentence=sentence, worse=worse))
            audit = replace(
                audit,
                typed_tables=audit.typed_tables | tables,
                caveats=(*audit.caveats, *history.warnings),
                history=tuple(judges),
            )
        extended.append(audit)
    return tuple(extended)


def _verdicts_of(version: Version, snapshot: Snapshot, study: Study, calls: CallLog) -> Verdicts | None:
    """An earlier version's verdicts on today's rated items, or None if it judged none of them."""
    trials = version.trials_on(study.corpus)
    if trials.empty:
        return None
    rows = version_verdicts(version, trials, snapshot, calls)
    return gather(version.judge, version.record.conditions[0], rows, study.corpus)


def _answered(verdicts: Verdicts) -> Bools:
    return verdicts.scored | verdicts.lost | verdicts.left_out


def _overlap(judged: dict[int, Verdicts], first: int, second: int) -> bool:
    return first in judged and second in judged and bool((judged[first].scored & judged[second].scored).any())


def _shared_items(judged: dict[int, Verdicts], current: int, last: int) -> tuple[Bools, set[int]]:
    """The items on which versions are compared, and the numbers of the versions that answered on all of them."""
    if not judged:
        return np.zeros(0, dtype=bool), set()
    latest = _answered(judged[current] if current in judged else [*judged.values()][-1])
    shared = latest & _answered(judged[last]) if last else latest
    least, together = _LEAST_SHARED * shared.sum(), set[int]()
    for number, verdicts in reversed(judged.items()):
        if (fewer := shared & _answered(verdicts)).sum() >= least:
            shared = fewer
            together.add(number)
    return shared, together


def _with_only(study: Study, verdicts: list[Verdicts]) -> Study:
    """The study with these verdicts in place of its own, and the same labels and weights."""
    part = study.subset()
    part.verdicts = verdicts
    return part


def _figures(study: Study, number: int, verdicts: Verdicts) -> VersionFigures:
    pool = study.graded_pool

    def reported(figure: Figure) -> Row:
        rows = withhold(study, [widened(study, row) for row in rows_of([figure])])
        return withhold_flattered(study, rows, [verdicts])[0]

    recalls = {}
    for group in groups_to_catch(study):
        value, _ = group_recall(study, verdicts, pool, "per_rater", group)
        variant = "cut" if study.scale.graded else ""
        recall = Figure(RECALL, value, **verdicts.key, pool=pool, rule="per_rater", subject=group.subject)
        recalls[group.words] = reported(replace(recall, variant=variant))
    return VersionFigures(number, reported(skill_figure(study, verdicts, pool)), recalls)


def _table_row(version: Version, figures: VersionFigures | None, current: bool, shared: bool) -> dict[str, object]:
    recalls = list(figures.recalls.values()) if figures else []
    cells: dict[str, object] = {
        "judge": version.judge,
        "version": version.number,
        "first_run": version.created[:10],
        "current": current,
        "on_shared_items": shared,
        "items": max(figures.skill.n, 0) if figures else 0,
        "pasted_items": len(version.leaked),
        "finals": version.finals,
        "recall_of": str(recalls[0].subject) if recalls else "",
    }
    rows = dict(zip(("skill", "recall", "other_recall"), (figures.skill, *recalls) if figures else (), strict=False))
    for name in ("recall", "other_recall", "skill"):
        row = rows.get(name)
        cells[name] = row.estimate if row else np.nan
        cells[f"{name}_low"], cells[f"{name}_high"] = (row and row.interval) or (np.nan, np.nan)
    return cells
