"""How one pool's items were chosen: what each weighs, and which figures cannot be given."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from harness.corpus.rounds import Draws
from harness.stats.arrays import Bools, Floats, Ints
from harness.stats.estimator import PostStrata, Replicated
from harness.stats.statistic import FEW_CLUSTERS

FEW_UNREACHED = 0.02
"""The largest share of the items that may lie outside the sampling frame, with no label to stand for them. Up to it, a
corrected score's interval is widened to cover them. Beyond it, the score is withheld.
"""
SURELY_DRAWN = 7
"""A model that should have had so many labels has none by chance about once in a thousand draws."""
DRAW_A_SHEET = f"label {FEW_CLUSTERS} rows or more of a random sheet from `harness label`"
JUDGE_ALL_ITEMS = "list all items under `corpus.items`, and set `sample.from: all`"


class Withheld(Enum):
    """Which of the figures that compare a judge with a pool cannot be given for all items."""

    NOTHING = auto()
    ALL_BUT_RECALL = auto()
    ALL_BUT_PRECISION = auto()
    EVERYTHING = auto()


class Withholding(NamedTuple):
    """Which figures are withheld, why, and how to restore them. By default, none is."""

    what: Withheld = Withheld.NOTHING
    problem: str = ""
    fix: str = ""
    """Clauses in lower case: why the figures are withheld, and which key or labels would restore them."""

    @property
    def reason(self) -> str:
        """The problem and the fix as one text, which is empty where nothing is withheld."""
        return f"{self.problem}; {self.fix}" if self.problem else ""


class TrueShares(NamedTuple):
    """For items that were picked by their label: each label's share of all items."""

    judge: str
    """The judge whose verdicts pin the shares best."""
    group: Ints
    """For each item, its label's place among the `shares`, or `MISSING`."""
    shares: Replicated
    """Not clipped to lie between 0 and 1."""


class GroupSampling(NamedTuple):
    """How far the labels of each group of `by` speak for it."""

    column: str
    factor: Floats
    """For each item, what multiplies its `Selection.weight` in the figures of its own group."""
    unreached: Floats
    """For each group, the share of its items for which its labels do not speak."""
    lacks: dict[int, str]
    """The groups whose labels give them no figure, each with the reason."""
    warning: str = ""
    """The one of the selection's `warnings` that tells of the items for which no label speaks, if any."""


class UncheckedStratum(NamedTuple):
    """The labels of one stratum of a re-check that were not re-checked. Amounts are in the items' weights."""

    sheet: int
    """Which of the pool's re-checks it belongs to."""
    weight: Floats
    """Each item's weight in the stratum."""
    unseen: float = 0
    """How much of it could be wrong, beyond what the errors that were found and their bootstrap allow for."""
    skipped: float = 0
    """The weight that the re-check's skipped rows would have stood for."""


class FoundErrors(NamedTuple):
    """The ratings that a re-check changed. Each array has an entry for every one."""

    item: Ints
    first: Ints
    settled: Ints
    weight: Floats
    """The rating's part of its item's weight before the re-check."""
    stands_for: Floats
    """1 / its inclusion probability in the re-check."""
    unconfirmed: Bools
    """Whether another rating of its item has the same first label, and could have been re-checked but was not."""


class SecondPhase(NamedTuple):
    """What a re-check of some labels leaves unknown of the others."""

    first_weight: Floats
    """The items' weights before the re-check."""
    strata: tuple[UncheckedStratum, ...]
    found: FoundErrors
    weight_if_wrong: Floats
    """The most that each item would weigh if its re-check had found an error."""
    last_period: int
    """The latest period with a label that was re-checked, or 0 without periods."""
    unchecked: int
    """How many labels could have been drawn, and were not re-checked."""
    outside: int
    """How many labels could not have been drawn, being another rater's or newer. They count as first given."""
    left_out: frozenset[str]
    """The groups or models whose labels were mostly outside the re-check. It is empty if no label was changed."""
    first_label: Ints
    """Each of the pool's ratings before any re-check."""
    covered: int
    """How many labels were re-checked or could have been."""
    earlier: Floats
    """For each item, how many of its labels are `outside` because a re-check was drawn from later periods."""

    @property
    def settled_share(self) -> float:
        """The share of the labels that are `covered`, whose errors the weights already allow for."""
        return self.covered / max(self.covered + self.outside, 1)


@dataclass(frozen=True, eq=False)
class Selection:
    """How one pool's items were chosen, and what follows for its figures. Arrays have an entry for every item."""

    draws: Draws
    weight: Floats
    """How many items a drawn one stands for, relative to the others; 0 for the rest."""
    by_chance: Bools
    """The items that were drawn at random, and so stand for unlabelled ones. Other labels count only for themselves."""
    post_strata: PostStrata | None = None
    verdict_class: Ints | None = None
    """With `post_strata`, each item's post-stratum, labelled or not. It is `MISSING` where the judge did not see it."""
    true_shares: TrueShares | None = None
    groups: GroupSampling | None = None
    """If set, each group's corrected score stands by itself, whatever `no_score` says of the whole."""
    unreached: float = 0
    """The share of all items for which no label speaks, where it is small enough for an interval to cover it."""
    counts_skips: bool = False
    """Whether the figures are meant for more than the rated items, so that intervals must allow for skipped ones."""
    withholding: Withholding = field(default_factory=Withholding)
    picked_by: str = ""
    """Under `ALL_BUT_PRECISION`, the judge whose verdicts chose the items. Only its precision holds."""
    no_score: Withholding = field(default_factory=Withholding)
    """Why there is no corrected score."""
    models_keep_scores: bool = False
    """Whether each model keeps its own score despite `no_score`, because all the added items are of new models."""
    of_earlier_items: bool = False
    """Whether items were added after the draw, so that the figures describe only the earlier ones and pass no gate."""
    gaps_are_ungraded: bool = False
    """Whether the items for which no label speaks all come before the graded periods."""
    warnings: tuple[str, ...] = ()
    """Sentences that belong beside the figures of a judge."""
    score_warnings: tuple[str, ...] = ()
    """Sentences that belong beside a corrected score."""
    second_phase: SecondPhase | None = None
    """Set where labels were re-checked. The weights then allow for those that were not."""

    @property
    def first_weight(self) -> Floats:
        """The weights that follow from how the items were chosen for labelling, before any re-check."""
        return self.second_phase.first_weight if self.second_phase else self.weight

    @property
    def is_rechecked(self) -> bool:
        """Whether a re-check speaks for any of the labels on which judges are graded."""
        return bool(self.second_phase and self.second_phase.covered)

    def withheld(self, judge: str) -> Withholding:
        """What is withheld for this judge: only the judge that did the picking keeps its precision."""
        if self.withholding.what is Withheld.ALL_BUT_PRECISION and judge != self.picked_by:
            return self.withholding._replace(what=Withheld.EVERYTHING)
        return self.withholding

    @cached_property
    def weight_in_group(self) -> Floats:
        """What each label weighs against the others of its group."""
        return self.weight * self.groups.factor if self.groups else self.weight

    @cached_property
    def has_picked_labels(self) -> bool:
        """Whether some labels stand for their own items alone."""
        return bool((self.draws.drawn & ~self.by_chance).any())

    @property
    def unlisted_weight(self) -> float:
        """The total weight of the skipped items that are unknown. Each weighs as its round's items do on average."""
        counts = ((index, count) for index, count in enumerate(self.draws.unlisted) if count)
        rounds = ((count, self.weight[self.draws.round == index]) for index, count in counts)
        return float(sum(count * weights.mean() for count, weights in rounds if len(weights)))

    @property
    def skips(self) -> int:
        """How many skipped items the intervals must allow for."""
        return int(self.draws.skipped.sum() + self.draws.unlisted.sum()) if self.counts_skips else 0

    def without_figures(self, why: Withholding, picked_by: str = "") -> "Selection":
        """The selection that withholds for this reason. Its weights are equal, which gives the `as_drawn` figures."""
        drawn = self.draws.drawn
        return Selection(self.draws, drawn * 1.0, drawn, withholding=why, picked_by=picked_by, no_score=why)
