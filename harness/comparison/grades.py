"""The judges whose grade is not the same in the two runs' own reports."""

from typing import NamedTuple

from harness.analyses.figure import Table
from harness.analyses.study import Study
from harness.analyses.trust import standing
from harness.analyses.trust.grades import Grade
from harness.comparison.pairing import matched_judges


class GradeChange(NamedTuple):
    """A judge's grade in each of two runs, with None where it has no grade."""

    judge: str
    before: Grade | None
    after: Grade | None

    @property
    def fell(self) -> bool:
        return self.before is not None and (self.after is None or self.after < self.before)


def grade_changes(earlier: Study, later: Study) -> list[GradeChange]:
    """Return the judges whose grade differs between the runs. Baselines are left out."""
    before, after = _grades(earlier), _grades(later)
    judges = ((old, new) for old, new in matched_judges(earlier, later).items() if new not in later.manifest.baselines)
    return [GradeChange(new, before[old], after[new]) for old, new in judges if before[old] != after[new]]


def _grades(study: Study) -> dict[str, Grade | None]:
    """Return each judge's grade under its primary condition, against the primary pool."""
    return {
        judge: grade
        for table in standing.analyse(study)
        if isinstance(table, Table)
        for judge, condition, pool, grade in table.rows[["judge", "condition", "pool", "grade"]].to_numpy()
        if pool == study.graded_pool and condition == study.primary[judge].condition.name
    }
