"""The part of the config that analyses and the report read. A run folder keeps it."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from harness.config.people import PeopleConfig
from harness.config.section import Section, Text
from harness.spelling import column_key

Rule = Literal["per_rater", "unanimous", "force_tie", "a_tie_b", "a_b_tie", "b_tie_a", "plurality", "dawid_skene"]


class SampleConfig(Section):
    items: int | None = Field(None, gt=0)
    """How many items the judges see. By default, all of them."""
    split_share: float = Field(0.6, gt=0, lt=1)
    """The share of the sample drawn from items on which the first two pools differ."""
    seed: int = 17
    """Seeds the draw. A larger sample with the same seed contains the smaller one."""
    source: Literal["both", "any", "all"] = Field("both", alias="from")
    """Which items the judges may be sent. `both` takes those that two pools rated, or every rated item if there is one
    pool. `any` adds those that only one pool rated. `all` adds unrated items too, which corrected scores need."""
    labelled: Literal["random", "by_verdict", "by_label"] | None = None
    """How the rated items were chosen from all the items: at `random`, `by_verdict` of the judge, or `by_label` as for
    a balanced set. By default, the verdicts on unrated items are used to check that it was at random."""

    @property
    def takes_unrated(self) -> bool:
        """Whether the sample includes items that nobody rated."""
        return self.source == "all"


class PrimaryConfig(Section):
    condition: Text | None = None
    """The format of the headline figures, to which probes are applied. By default, the first."""
    rule: Rule | None = None
    """How an item's ratings become the pool's label in the headline figures. The default, `per_rater`, takes no vote
    and counts every rating."""
    pool: Text | None = None
    """The pool by whose labels a judge is chosen. By default, the second pool, or the only one."""
    failure: Text | None = None
    """The label that matters most to catch, such as `fail`. The grade checks its recall, and the report gives true
    positive and true negative rates."""
    allowance: float = Field(0.1, ge=0, lt=1)
    """How far a judge may trail a rater and still stand in: the ε of the alternative-annotator test."""
    max_error: float | None = Field(None, gt=0, lt=1)
    """The highest error rate that you accept among automatic decisions, such as 0.1. With it, the report says which
    items a judge can decide alone."""

    def pool_among(self, pools: Sequence[str]) -> str:
        """The pool by whose labels a judge is chosen: the configured one, or else the second or only one of `pools`."""
        return self.pool or pools[:2][-1]


class BootstrapConfig(Section):
    replicates: int = Field(5000, ge=100, le=100_000)
    """The number of resamples behind each interval."""
    seed: int = Field(0, ge=0)
    """Seeds the resamples and the permutation tests."""


class ReportConfig(Section):
    redact: bool = False
    """Leave texts, replies and the names of raters and files out of the page and the charts, as `summary.md` does."""


class Gate(Section):
    metric: Text
    """The metric to limit. The gate covers every row of `results.csv` that matches its keys, and each of them must
    pass."""
    judge: Text | None = None
    """Only this judge, or pair of judges."""
    pool: Text | None = None
    """Only this pool, or pair of pools."""
    condition: Text | None = None
    """Only this condition, or pair of conditions."""
    rule: Text | None = None
    """Only this rule. By default, the headline rule."""
    subject: Text | None = None
    """Only this model, rater or label."""
    criterion: Text | None = None
    """Only this criterion."""
    slice: Text = ""
    """This slice in place of the whole corpus."""
    variant: Text = ""
    """This variant in place of the main estimate."""
    bound: Literal["estimate", "low", "high", "rater_low", "rater_high"] = "estimate"
    """The column that is held to the limits."""
    min: float | None = None
    """The lowest value that passes."""
    max: float | None = None
    """The highest value that passes."""

    @model_validator(mode="after")
    def _needs_a_limit(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("a gate needs `min`, `max` or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, so nothing could pass")
        return self


class Settings(Section):
    name: Text = Field(pattern=r"^\w[\w .+-]*$", max_length=100)
    """The audit's name. Its folder is `runs/NAME`, beside the config."""
    sample: SampleConfig = SampleConfig()
    """Which items the judges see."""
    by: Text | None = Field(None, min_length=1)
    """The column of the items whose groups get corrected scores and are compared, such as `release` or `week`; or
    `file` for the file that each item came from. Dates are grouped into ISO weeks. By default, `model`."""
    baseline_from: Text | None = Field(None, min_length=1)
    """The first period that the alarms use, and on which judges are graded, gated and routed, such as `2026-W09`.
    Move it to accept a change. By default, the first."""
    primary: PrimaryConfig = PrimaryConfig()
    """The format, pool, rule and label that the main figures are about. Choose them before you see the results."""
    bootstrap: BootstrapConfig = BootstrapConfig()
    """The resampling behind the intervals."""
    people: PeopleConfig = PeopleConfig()
    """The audit of raters and slices, and the review queue."""
    report: ReportConfig = ReportConfig()
    """What the report shows."""
    gates: list[Gate] = Field(default_factory=list)
    """Limits on figures. If one fails, the run exits with status 1."""
    compare_gates: list[Gate] = Field(default_factory=list)
    """Limits on this run's differences from another, for `harness compare`. They have the same keys as `gates`."""

    @property
    def group_column(self) -> str | None:
        """The column that `by` names, or None where the models are compared."""
        return None if self.by is None or column_key(self.by) == "model" else column_key(self.by)
