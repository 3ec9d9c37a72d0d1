"""`ReportContext`: what every topic needs to know about one audit in order to write about it."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from harness.analyses.agreement.measures import measure_of
from harness.analyses.keys import Name, Pair, Slice
from harness.analyses.raters.identical import SUSPECT_ITEMS
from harness.analyses.results import Results
from harness.analyses.rows import Row
from harness.analyses.selection.selection import Selection, Withheld
from harness.analyses.stability.repeats import REPEAT_AGREEMENT
from harness.corpus.rules import main_rules, majority_rule
from harness.corpus.sample import UNRATED
from harness.report.holdout import which_items
from harness.report.results_index import ResultsIndex
from harness.report.units import POINTS, SIGNED_POINTS
from harness.verdicts.by_item import Verdicts, gather


class Numbered(NamedTuple):
    """The name of a subsection that is repeated for each pair of pools, such as `lean-2`."""

    name: str
    number: int

    def __str__(self) -> str:
        return f"{self.name}-{self.number}"


class ReportContext:
    """One audit's judges, pools, headline settings and verdicts. Its figures are looked up through `index`."""

    def __init__(self, results: Results, criteria: int = 1) -> None:
        self.index = ResultsIndex(results)
        self.criteria = criteria
        """The number of criteria in the run. Significance levels are divided by it, since they share a first screen."""
        self.results = results
        self.corpus = results.corpus
        self.scale = results.corpus.scale
        self.rule = results.rule
        self.pools = results.corpus.pools
        self.pool = results.graded_pool
        """The pool by whose labels a judge is graded and chosen."""
        self.failure = results.manifest.settings.primary.failure
        """The label that matters to catch, if the user has named one."""
        self.pairs = [Pair(*pools) for pools in results.corpus.pool_pairs] if self.has_ratings else []
        self.records = {record.name: record for record in results.manifest.judges}
        self.judges = sorted(results.primary, key=self.is_baseline)
        """The judges that have verdicts, with the baselines last."""
        self.real_judges = [judge for judge in self.judges if not self.is_baseline(judge)]
        self.rules = main_rules(self.corpus, self.rule)
        self.majority = majority_rule(self.corpus, self.rule)
        self.board_rule = self.scale.board_rule(self.rule)
        self.measure = measure_of(self.scale, self.rule)
        noun = "percentage points" if self.scale.kind == "ordinal" else POINTS.noun
        self.points = replace(POINTS, noun=noun)
        """The unit of a difference of shares. On a rating scale, plain "points" would be read as its steps."""
        self.signed_points = replace(SIGNED_POINTS, noun=noun)
        self._suspect = Counter(self.index.table(SUSPECT_ITEMS).get("pool", ()))
        self.memo: dict[Hashable, Any] = {}
        self._verdicts: dict[tuple[str, str], Verdicts] = {}

    def copied(self, row: Row) -> str:
        """Return a warning if the figure rests on ratings that look copied, and otherwise ""."""
        pools = row.pool if isinstance(row.pool, Pair) else (row.pool,)
        counts = ((pool, self._suspect[pool]) for pool in pools if pool in self._suspect)
        return " ".join(
            (f"The {pool} pool's ratings" if self.pairs else "The ratings") + f" look copied on {items:,} items."
            for pool, items in counts
        )

    def subsection_name(self, name: str, pair: Pair) -> str | Numbered:
        """Return the name as it is for the first pair of pools, and numbered for the others."""
        return Numbered(name, index + 1) if (index := self.pairs.index(pair)) else name

    @property
    def has_ratings(self) -> bool:
        return len(self.corpus.ratings) > 0

    @property
    def which_items(self) -> str:
        """A sentence on whether these are the tuning items or the held-out ones, or "" if nothing is held out."""
        return which_items(self.results.manifest.config.get("holdout"), self.results.manifest.final)

    @property
    def where_items_are(self) -> str:
        """Where a reader can look at items and replies."""
        if self.results.manifest.final:
            return "in the report of a run without `--final`"
        return "under “Items” in the report"

    @cached_property
    def from_rankings(self) -> bool:
        """Whether the items are pairs that were made from rankings, so that the user counts fewer items than we do."""
        corpus = self.results.manifest.config.get("corpus") or {}
        return any(table.get("format") == "rankings" for table in (corpus, *(corpus.get("ratings") or ())))

    @cached_property
    def has_unrated(self) -> bool:
        return bool((self.results.whole_sample.stratum == UNRATED).any())

    @property
    def selection(self) -> Selection:
        """How the items of `pool` were chosen."""
        return self.results.selections[self.pool]

    def can_list(self, part: Slice) -> bool:
        """Whether the item browser can list a slice. It knows only the items' own columns."""
        items = self.corpus.items
        if len(part) != 1 or self.results.manifest.final or part[0][0] not in items:
            return False
        return bool((items[part[0][0]] == part[0][1]).any())

    def shared_items(self, pair: Pair) -> int:
        return int(self.corpus.rated_by_both(pair).sum())

    def is_baseline(self, judge: str) -> bool:
        return self.records[judge].backend == "baseline"

    def headline(self, judge: str) -> dict[str, str]:
        """Return the key of the judge's rows under its headline condition, to pass to `index`."""
        return {"judge": judge, "condition": self.results.primary[judge]}

    def conditions(self, judge: str) -> list[str]:
        """The conditions under which the judge ran, in config order."""
        return [each.name for each in self.records[judge].conditions if (judge, each.name) in self._trials]

    def formats(self, judge: str) -> list[str]:
        """The judge's formats and own prompts, which are its conditions without a probe, the headline one first."""
        probed = {each.name for each in self.records[judge].conditions if each.base}
        others = [name for name in self.conditions(judge) if name not in probed]
        return list(dict.fromkeys((self.results.primary[judge], *others)))

    def verdicts(self, judge: Name, condition: Name) -> Verdicts:
        judge, condition = str(judge), str(condition)
        if (judge, condition) not in self._verdicts:
            found = next(each for each in self.records[judge].conditions if each.name == condition)
            rows = self.results.verdicts.iloc[self._trials[judge, condition]]
            self._verdicts[judge, condition] = gather(judge, found, rows, self.corpus)
        return self._verdicts[judge, condition]

    def only_label(self, judge: str, condition: str) -> str:
        """Return the judge's label if it never gives another, and otherwise "".

        Items that were picked by the verdict cannot show that, so the answer is then "".
        """
        if self.selection.withholding.what in (Withheld.ALL_BUT_PRECISION, Withheld.EVERYTHING):
            return ""
        verdicts = self.verdicts(judge, condition)
        labels = np.unique(verdicts.label[verdicts.scored])
        return self.scale.labels[labels[0]] if len(labels) == 1 and verdicts.scored.sum() > 1 else ""

    def rerun_change(self, judge: str, condition: str) -> Row | None:
        """The share of verdicts that change when the same call is repeated, or None without repeats."""
        repeats = self.index.one(REPEAT_AGREEMENT, judge=judge, condition=condition)
        return repeats.complement() if repeats else None

    @cached_property
    def _trials(self) -> dict[object, np.ndarray]:
        groups = self.results.verdicts.groupby(["judge", "condition"], sort=False)
        return {key: np.asarray(rows) for key, rows in groups.indices.items()}
