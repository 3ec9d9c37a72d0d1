"""Each question's sentences, charts and tables, under the name that it has in `analyses/`."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from harness.report.context import ReportContext
from harness.report.subsection import Subsection
from harness.report.topics import automatic, bias, correction, history, leaderboards, pools, raters, review, slices
from harness.report.topics.agreement import labels, lean, levels, scores
from harness.report.topics.groups import answer as groups
from harness.report.topics.replies import losses, parsing
from harness.report.topics.stability import advice, drivers, factors, flips, opinions, probes
from harness.report.topics.trust import choice, cost, errors, standing, without_labels


class ReportSection(NamedTuple):
    """A section of the page, and the topics that write its subsections."""

    title: str
    topics: list[Callable[[ReportContext], Iterable[Subsection]]]
    metrics: str = ""
    """The names of the metrics whose rows are folded away at its end, with its `tables`.

    Those that no section names go to the page's end.
    """
    tables: str = ""


SECTIONS = [
    ReportSection("Versions", [history.subsections], tables="history last_edit"),
    ReportSection("Groups", [groups.subsections]),
    ReportSection("True score", [correction.subsections], "corrected_score corrected_share", "label_worth"),
    ReportSection("Next steps", [advice.subsections]),
    ReportSection(
        "Trust",
        [
            choice.subsections,
            standing.subsections,
            without_labels.subsections,
            choice.baselines,
            cost.subsections,
            levels.subsections,
        ],
        "standing adjusted_skill baseline_skill relative_recall recall_change "
        "judge_kappa constant_agreement agreement correlation offset label_offset human_agreement "
        "alt_winning_rate alt_advantage kappa_change correlation_change agreement_change erasure js_distance "
        "inter_judge_agreement inter_judge_kappa",
        "standings",
    ),
    ReportSection(
        "Lean",
        [lean.subsections, lean.splits],
        "lean lean_floor correlation_lean lean_excess lean_change human_lean human_correlation_lean split_first "
        "split_second split_neither",
    ),
    ReportSection(
        "Causes",
        [drivers.subsections, flips.subsections, factors.subsections, probes.subsections],
        "order_change order_reversal first_slot_share self_agreement format_change repeat_agreement probe_change "
        "probe_shift probe_success format_shift "
        "persona_variance factor_change format_gap probability_change probability_shift steadiness steadiness_change "
        "one_order_change one_order_agreement_change one_order_lean_change",
        "drivers moves",
    ),
    ReportSection(
        "Labels",
        [labels.subsections, errors.subsections, losses.subsections, scores.subsections, parsing.subsections],
        "recall precision clear_misses contested_doubt auc threshold refusal_share lost_share loss_gap",
        "confusion refusals readings",
    ),
    ReportSection(
        "Habits",
        [bias.subsections, opinions.subsections],
        "length_preference length_excess family_preference self_preference kind_share kind_rater_disagreement "
        "kind_pools_differ confidence overconfidence calibration_error unsure_flips",
        "kinds reliability",
    ),
    ReportSection(
        "Pools",
        [pools.subsections],
        "pool_gap label_gap disagreement_between disagreement_within disagreement_systematic disagreement_random "
        "pools_differ "
        "pools_differ_floor pools_reverse pools_reverse_floor one_rating_items raw_agreement alpha kappa ac1 ceiling "
        "label_share identical_share",
        "divergence_by_quality_gap",
    ),
    ReportSection(
        "Leaderboards",
        [leaderboards.subsections],
        "score rank board_tau board_tau_floor models_displaced models_displaced_floor displacement judge_tau",
        "model_groups adjacent_pairs displacement_by_size displacement_projected",
    ),
    ReportSection(
        "Raters",
        [raters.subsections, slices.subsections],
        "rater_flag flagged_share rushed_share rater_repeat_agreement drift label_drift label_shift hotspots "
        "slice_gap lean_shift",
        "raters drift weak_slices hotspots hotspot_examples",
    ),
    ReportSection("Automatic decisions", [automatic.subsections]),
    ReportSection("Review", [review.subsections], "review_gain", "review_curve"),
]
NEED_NO_LABELS = {
    groups.subsections,
    *(correction.subsections, advice.subsections, without_labels.subsections, automatic.subsections),
    *(drivers.subsections, flips.subsections, factors.subsections, probes.subsections),
    *(losses.subsections, parsing.subsections),
}
"""The topics that a run with no ratings has."""
