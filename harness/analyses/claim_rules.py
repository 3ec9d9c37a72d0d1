"""Every kind of claim that a report can make, with its significance level and margin, and the test that decides it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple

from scipy import special

from harness.analyses.rows import Row
from harness.stats.multiple_comparisons import bonferroni
from harness.stats.statistic import FEW_CLUSTERS

VERDICT_MARGIN, AGREEMENT_MARGIN, SLICE_MARGIN, CORRELATION_MARGIN = 0.05, 0.02, 0.1, 0.1
"""Equivalence margins, the largest effects that would not matter. In order, they are for a lean, a pool gap or a change
of verdict; for agreement; for a slice; and for a correlation.
"""
UNSEEN_EVENTS = 3
"""The rule of three: n items with no event bound its rate by 3 / n. So no effect is absent on under 3 / margin."""
SCREEN_ALLOWANCE = 0.1
"""The most that the significance levels of the claims on one first screen may add up to.

Most tests are conservative, and few runs make them all, so the measured rate of false first screens is far lower.
"""


class Outcome(StrEnum):
    """What a test concludes: the effect is shown to exist, it is shown to be too small to matter, or neither."""

    FOUND = "found"
    ABSENT = "absent"
    CANNOT_TELL = "cannot_tell"


@dataclass(frozen=True)
class ClaimRule:
    """How one kind of claim is tested."""

    name: str
    significance_level: float = 0.01
    """The family-wise error rate: the probability of any false claim of this kind in a run.

    It is 0 for a kind that only describes a figure, and tests nothing.
    """
    margin: float = 0
    """The largest effect that would not matter. At 0, nothing is ever called absent."""
    screen: Literal["judges", "people", "both", "periods", ""] = ""
    """The first screen on which it can appear, and whose `SCREEN_ALLOWANCE` its level counts toward: that of a run with
    "judges", of one with "people" alone, or "both". The alarms for "periods" have one allowance for a whole year.
    """
    screen_level: float = 0
    """The stricter significance level at which a kind reaches the first screen, if that mentions it only when found."""
    fewest_clusters: int = FEW_CLUSTERS
    if_copied: bool = True
    """Whether it may be made, with a warning, on ratings that look copied."""
    never_negative: bool = False
    """Whether the true effect cannot be negative. An estimate below zero then rules out no more than one of zero."""
    beyond_margin: bool = False
    """Whether it is found only beyond the margin, and not merely beyond zero."""


# fmt: off
# What the first screen always answers, where it was measured.
LEANS              = ClaimRule("lean",                 0.035, VERDICT_MARGIN, "judges")
POOL_EFFECT        = ClaimRule("pool_effect",          0.02,  VERDICT_MARGIN, "both", never_negative=True)
LABEL_USE          = ClaimRule("label_gap",            0.003, VERDICT_MARGIN, "both")
BIASED_TOTALS      = ClaimRule("biased_totals",        0.01,  VERDICT_MARGIN, "judges")
BEST               = ClaimRule("best_judge",           0.01,  VERDICT_MARGIN, "judges")
TRADE_OFF          = ClaimRule("trade_off",            0.005, 0,              "judges", fewest_clusters=10)
MODEL_GAP          = ClaimRule("corrected_gap",        0.005, VERDICT_MARGIN, "judges")
ORDER              = ClaimRule("order",                0.003, VERDICT_MARGIN, "judges", never_negative=True)
FORMAT             = ClaimRule("format",               0.001, VERDICT_MARGIN, "judges", never_negative=True)
FORMAT_DIRECTION   = ClaimRule("format_shift",         0.001, 0,              "judges")
PROBE              = ClaimRule("probe",                0.001, VERDICT_MARGIN, "judges", never_negative=True)
PUSH               = ClaimRule("probe_push",           0.001, 0,              "judges")
PROBE_SUCCEEDS     = ClaimRule("probe_success",        0.001, VERDICT_MARGIN, "judges", fewest_clusters=5)
DISPUTED           = ClaimRule("disputed_criterion",   0.02,  CORRELATION_MARGIN, "people", if_copied=False)
POOR               = ClaimRule("poor_agreement",       0.01,  0,              "people")
# What it mentions only when it is found.
POOR_SLICE         = ClaimRule("poor_slice",           0.01,  0,              "judges", 0.0005)
SLICE_RECALL       = ClaimRule("slice_recall",         0.01,  0,              "judges", 0.0005, fewest_clusters=10)
LOSSES             = ClaimRule("losses",               0.01,  VERDICT_MARGIN, "judges", 0.001, fewest_clusters=10)
RERUNS             = ClaimRule("reruns",               0.01,  VERDICT_MARGIN, "judges", 0.001, beyond_margin=True)
FACTOR             = ClaimRule("format_factor",        0.01,  VERDICT_MARGIN, "judges", 0.001, never_negative=True)
STANDING_OUT       = ClaimRule("rater",                0.05,  0,              "people", 0.003)
WEAK_SLICE         = ClaimRule("weak_slice",           0.05,  SLICE_MARGIN,   "people", 0.003, if_copied=False)
RATER_GROUP        = ClaimRule("label_shift",          0.01,  SLICE_MARGIN,   "people", 0.001, if_copied=False)
POOL_DRIFT         = ClaimRule("label_drift",          0.01,  VERDICT_MARGIN, "people", 0.001, if_copied=False)
# The comparison that the user asked for with `by`. Like that of two runs, it has 5% of its own.
GROUP_GAP          = ClaimRule("group_gap",            0.05,  AGREEMENT_MARGIN)
# The alarms for periods. Their levels are for a year of weekly looks, and have an allowance of their own.
QUALITY_ALARM      = ClaimRule("quality_change",       0.05,  0,              "periods")
JUDGE_ALARM        = ClaimRule("judge_change",         0.05,  0,              "periods")
# Claimed only together with a pool effect, so it adds nothing to the rate of false first screens.
POOL_DECIDES       = ClaimRule("leaderboard",          0.01,  CORRELATION_MARGIN)
# A judge that fails this test gets no grade above poor. Passing it is never a claim.
BETTER_THAN_CHANCE = ClaimRule("better_than_chance",   0.005)
# Claimed only beside their evidence, and not on the first screen.
PANEL              = ClaimRule("panel",                0.05)
BASELINE_AHEAD     = ClaimRule("yardstick_ahead",      0.01)
FALLS_SHORT        = ClaimRule("cheaper_falls_short",  0.01)
MISSES             = ClaimRule("misses_label",         0.01)
DOUBT              = ClaimRule("contested_doubt",      0.01,  VERDICT_MARGIN)
RANKS              = ClaimRule("score_ranks",          0.01,  VERDICT_MARGIN)
BASELINE_LEANS     = ClaimRule("yardstick_lean",       0.01,  VERDICT_MARGIN)
SLOT               = ClaimRule("slot",                 0.01,  VERDICT_MARGIN)
SHARED_GAP         = ClaimRule("format_gap",           0.01)
ONE_ORDER          = ClaimRule("one_order",            0.01,  VERDICT_MARGIN, beyond_margin=True)
STEADIER           = ClaimRule("steadier",             0.01)
COST               = ClaimRule("agreement_cost",       0.01,  AGREEMENT_MARGIN)
PERSONAS           = ClaimRule("personas",             0.01)
PERSONA_LEAN       = ClaimRule("persona_lean",         0.01)
LENGTH             = ClaimRule("length",               0.01,  VERDICT_MARGIN)
PREFERS_OWN_FAMILY = ClaimRule("kin",                  0.01,  VERDICT_MARGIN)
HARD_ITEMS         = ClaimRule("hard_items",           0.01,  VERDICT_MARGIN)
CONFIDENCE_GAP     = ClaimRule("confidence",           0.01,  VERDICT_MARGIN)
UNSURE             = ClaimRule("unsure_flips",         0.01,  VERDICT_MARGIN)
LEFT_OUT           = ClaimRule("lean_shift",           0.01,  VERDICT_MARGIN)
DISAGREEMENT_DRIFT = ClaimRule("drift",                0.01,  AGREEMENT_MARGIN, if_copied=False)
HOTSPOT            = ClaimRule("hotspot",              0.05,  SLICE_MARGIN, if_copied=False)
SLICE_LEAN         = ClaimRule("slice_lean",           0.01,  SLICE_MARGIN, if_copied=False)
ROUTING            = ClaimRule("review_gain",          0.01,  AGREEMENT_MARGIN)
# Descriptions, which test nothing.
GRADE              = ClaimRule("grade",                0)
NO_LABELS          = ClaimRule("no_labels",            0)
UNFIT              = ClaimRule("unfit",                0)
JUDGES_AGREE       = ClaimRule("inter_judge",          0)
RECOMMENDATION     = ClaimRule("recommendation",       0)
TRUE_SCORE         = ClaimRule("true score",           0)
AUTOMATIC          = ClaimRule("automatic",            0)
SILENT             = ClaimRule("no_verdict",           0)
CONSTANT           = ClaimRule("constant_verdict",     0)
LEVEL              = ClaimRule("agreement",            0)
RECALLS            = ClaimRule("recall",               0)
REFUSALS           = ClaimRule("refusals",             0)
CLEAR              = ClaimRule("clear_misses",         0)
CUTS               = ClaimRule("score_threshold",      0)
LARGEST_CAUSE      = ClaimRule("largest_cause",        0)
LEAST              = ClaimRule("cheapest",             0)
OPINIONS           = ClaimRule("opinions",             0)
LABELS_DIFFER      = ClaimRule("labels_differ",        0)
RELIABILITY        = ClaimRule("reliability",          0)
JUDGE_BOARD        = ClaimRule("judge_leaderboard",    0)
UNCOMPARED         = ClaimRule("uncompared_models",    0)
OWN_SHIFT          = ClaimRule("unexplained_shift",    0)
COPIED             = ClaimRule("copied",               0)
# Between two runs. The levels add up to 5%, once for "worse" and once for "better".
FAILURE_CHANGE     = ClaimRule("failure_change",       0.025, VERDICT_MARGIN, fewest_clusters=5)
OVERALL_CHANGE     = ClaimRule("overall_change",       0.01,  VERDICT_MARGIN, fewest_clusters=5)
LABEL_CHANGE       = ClaimRule("label_change",         0.01,  VERDICT_MARGIN, fewest_clusters=5)
SLICE_CHANGE       = ClaimRule("slice_change",         0.005, SLICE_MARGIN, fewest_clusters=5)
# fmt: on


class Hypothesis(NamedTuple):
    """The alternative hypothesis of a test: that a figure lies away from `against`."""

    against: float = 0
    side: int = 0
    """1 or -1 for a one-sided test, and 0 for a two-sided one."""
    comparisons: int = 1
    """The number of comparisons: how many figures of this kind the run could have claimed.

    The Bonferroni adjustment divides the significance level by it.
    """
    margin: float = 0
    items: int = 0
    """How many independent items the figure rests on. Left out, the row's `n`."""

    def threshold(self, rule: ClaimRule) -> float:
        """Return the value of the null hypothesis: `against`, or the end of the margin if the rule asks for that."""
        return self.against + self.side * self.margin if rule.beyond_margin else self.against

    def direction(self, row: Row) -> int:
        """Return 1 or -1: the side of a one-sided test, or else the side on which the estimate lies."""
        return self.side or (1 if row.estimate > self.against else -1)


class TestResult(NamedTuple):
    outcome: Outcome
    p: float = 1
    overturned: bool = False
    """Whether the items with no verdict could change the outcome."""


def p_from_interval(row: Row, value: float, side: int = 0) -> float:
    """Return the p-value against `value` that the row's interval implies, by Student's t.

    It is two-sided if `side` is 0, and otherwise one-sided, for lying above (1) or below (-1) the value. It reaches
    further into the tail than a count of replicates, and allows for the raters where the interval does.
    """
    assert row.interval
    distance = row.estimate - value
    half_width = row.estimate - row.interval.low if distance > 0 else row.interval.high - row.estimate
    t = row.basis.critical_value * abs(distance) / max(half_width, 1e-12)
    degrees_of_freedom = max(min(row.basis.degrees_of_freedom, row.clusters - 1), 1)
    tail = float(special.stdtr(degrees_of_freedom, -t))
    if not side:
        return 2 * tail
    return tail if side * distance > 0 else 1 - tail


def can_test(rule: ClaimRule, row: Row) -> bool:
    """Whether the row has an estimate, an interval and enough clusters for this kind of claim."""
    return row.defined and row.interval is not None and row.clusters >= rule.fewest_clusters


def run_test(rule: ClaimRule, row: Row, hypothesis: Hypothesis, p: float | None = None) -> TestResult:
    """Decide whether the effect in a row is found, is absent, or cannot be told.

    It is absent if its interval lies within the margin, which is an equivalence test. Otherwise it is found if its
    p-value passes the Bonferroni adjustment: the rule's significance level divided by the number of comparisons. A `p`
    from the analysis's own test takes the place of the one that the row's interval implies.
    """
    if row.interval is None or not can_test(rule, row):
        return TestResult(Outcome.CANNOT_TELL)
    against, side, comparisons, margin, items = hypothesis
    threshold = hypothesis.threshold(rule)
    adjusted_level = bonferroni(rule.significance_level, comparisons)
    if p is None:
        p = p_from_interval(row, threshold, side)
    shortfall = max(against - row.estimate, 0) if rule.never_negative else 0

    def within_margin(ends: Iterable[float]) -> bool:
        return all((side * (end + shortfall - against) if side else abs(end - against)) < margin for end in ends)

    if within_margin(row.interval) and (items or row.n) * margin > UNSEEN_EVENTS:
        if within_margin(row.worst or ()):
            return TestResult(Outcome.ABSENT, p)
        if p > adjusted_level:
            return TestResult(Outcome.CANNOT_TELL, p, overturned=True)
    if p <= adjusted_level and (row.estimate - threshold) * hypothesis.direction(row) > 0:
        return TestResult(Outcome.FOUND, p, row.worst is not None and row.worst.low <= against <= row.worst.high)
    return TestResult(Outcome.CANNOT_TELL, p)
