"""Each judge's threshold for automatic decisions, the figures that go with it, and the routes of the unrated items."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analyses.figure import Figure, Measured, Outputs, Table, Undefined
from harness.analyses.keys import Slice
from harness.analyses.review.automatic import (
    ALL_ITEMS,
    AUTO_CURVE,
    AUTO_ERROR,
    AUTO_MISSED,
    AUTO_SHARE,
    AUTO_THRESHOLD,
    BEST_OF_JUDGES,
    CONSTANT,
    OVER_LIMIT,
    ROUTES,
    WEAK_SLICE,
)
from harness.analyses.review.by_group import GroupErrors, errors_by_group
from harness.analyses.review.decisions import decisions_of
from harness.analyses.review.evidence import NO_SIGN, Evidence, evidence_for, latest_version
from harness.analyses.review.routes import routes_by_threshold, routes_to_people
from harness.analyses.review.routing import reviewed_judges
from harness.analyses.selection.by_group import groups_of
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.stats.risk_control import (
    SIGNIFICANCE_LEVEL,
    ThresholdTest,
    assess_thresholds,
    error_bound,
    growth_needed,
    rate_interval,
    tells_nothing,
    weighted_rate,
)
from harness.stats.sample_size import is_within_reach, size_to_settle
from harness.stats.statistic import Interval
from harness.verdicts.by_item import Verdicts

_TELLS_NOTHING = "its confidence says little or nothing about which verdicts are wrong, so look for a better one"
_WELL_UNDER = 0.7
"""More labels are advised while the error rate's interval reaches below this fraction of `max_error`."""


@memoised
def automatic_decisions(study: Study) -> Outputs:
    """The figures for every judge and pool, and the routes by the graded pool's labels. `study` has all the items."""
    judges = reviewed_judges(study)
    outputs: list[Figure | Table] = []
    curves: list[dict[str, Any]] = []
    routes = []
    for verdicts in judges.values():
        for pool in study.corpus.pools or ("",):
            evidence, key = evidence_for(study, verdicts, pool), {**verdicts.key, "pool": pool}
            search = None
            if isinstance(evidence, Undefined):
                outputs += _no_threshold(study, evidence.reason, key)
            else:
                search = _Search(study, verdicts, evidence, SIGNIFICANCE_LEVEL)
                outputs += search.figures(key)
                curves += (key | point for point in search.curve())
                if len(judges) > 1 and evidence.confidence.source:
                    stricter = _Search(study, verdicts, evidence, SIGNIFICANCE_LEVEL / len(judges))
                    outputs += stricter.figures(key | {"variant": BEST_OF_JUDGES})
            if pool == study.graded_pool and not study.corpus.rated.all():
                routes.append(search.routes() if search else routes_to_people(study, verdicts))
    if curves:
        outputs.append(Table(AUTO_CURVE, pd.DataFrame(curves)))
    if routes:
        outputs.append(Table(ROUTES, pd.concat(routes, ignore_index=True)))
    return outputs


def _no_threshold(study: Study, reason: str, key: dict[str, Any]) -> Iterator[Figure]:
    yield Figure(AUTO_SHARE, Measured(0, interval=Interval(0, 0)), note=reason, **key)
    yield Figure(AUTO_THRESHOLD, Undefined(reason), **key)
    nothing, decisions = Undefined(f"nothing is automated: {reason}"), decisions_of(study)
    yield Figure(AUTO_ERROR, nothing, **key)
    for one in decisions.watched:
        yield Figure(AUTO_MISSED, nothing, subject=decisions.subjects[one], **key)


@dataclass(frozen=True)
class _Search:
    """The search for one judge's threshold by one pool's labels, at one significance level."""

    study: Study
    verdicts: Verdicts
    evidence: Evidence
    level: float

    @property
    def max_error(self) -> float:
        return self.study.settings.primary.max_error or 0

    @cached_property
    def candidates(self) -> list[ThresholdTest]:
        return assess_thresholds(self.evidence.tested, self.max_error, self.level)

    @cached_property
    def widest(self) -> ThresholdTest | None:
        """The safe candidate that takes the most items. All the safe ones hold at once, so any may be chosen."""
        safe = [one for one in self.candidates if one.safe and one.threshold > self.evidence.contrary]
        return safe[-1] if safe else None

    @cached_property
    def by_group(self) -> list[GroupErrors]:
        groups, tested = groups_of(self.study), self.evidence.tested
        if not (groups and self.widest):
            return []
        taken = tested.confidence >= self.widest.threshold
        return errors_by_group(groups, self.evidence.group[taken], tested.where(taken), self.max_error)

    @cached_property
    def over_limit(self) -> list[GroupErrors]:
        return [one for one in self.by_group if one.over_limit]

    @cached_property
    def chosen(self) -> ThresholdTest | None:
        """The threshold to deploy. There is none if it fails in the latest periods, since new items resemble those."""
        groups = groups_of(self.study)
        return None if groups and groups.periods and self.over_limit else self.widest

    @cached_property
    def excepted(self) -> Bools:
        """The items of the groups whose errors are over the limit."""
        if not (self.chosen and (groups := groups_of(self.study))):
            return np.zeros(len(self.study.corpus), dtype=bool)
        return np.isin(groups.of_item, [one.group for one in self.over_limit])

    @cached_property
    def in_weak_slice(self) -> Bools:
        nowhere = np.zeros(len(self.study.corpus), dtype=bool)
        return np.asarray(np.any([nowhere, *(one.items for one in self.evidence.weak_slices)], axis=0))

    @cached_property
    def on_all_items(self) -> Measured | None:
        """The error rate of accepting every verdict, if the judge has no useful confidence. It ends at its bound."""
        tested = self.evidence.tested
        if self.over_limit or (self.evidence.confidence.source and not tells_nothing(tested)):
            return None
        sample = tested.error, tested.weight, tested.cluster
        rate = weighted_rate(*sample)
        return Measured(
            rate.estimate, len(tested.error), Interval(rate_interval(*sample)[0], rate.upper_bound(self.level))
        )

    def taken(self, candidate: ThresholdTest) -> Bools:
        applies = self.evidence.covered & self.evidence.graded & ~self.excepted & ~self.in_weak_slice
        return (self.evidence.confidence.values >= candidate.threshold) & applies

    def error(self, candidate: ThresholdTest) -> Measured:
        """The error rate on the labelled items that a candidate takes. Its interval ends at the bound."""
        sample = self._tested_at(candidate)
        high = error_bound(candidate, len(self.candidates), self.max_error, self.level)
        return Measured(weighted_rate(*sample).estimate, len(sample[0]), Interval(rate_interval(*sample)[0], high))

    def _tested_at(self, candidate: ThresholdTest) -> tuple[Floats, Floats, Ints]:
        """The errors, weights and clusters of the labelled items that a candidate takes."""
        tested, excepted = self.evidence.tested, [one.group for one in self.over_limit if self.chosen]
        taken = tested.where((tested.confidence >= candidate.threshold) & ~np.isin(self.evidence.group, excepted))
        return taken.error, taken.weight, taken.cluster

    def figures(self, key: dict[str, Any]) -> Iterator[Figure]:
        chosen, evidence = self.chosen, self.evidence
        if "variant" not in key:
            yield from self._weak_slices(key)
        if chosen is None:
            yield from _no_threshold(
                self.study, ". ".join((self._why_none(), *map(str.capitalize, evidence.notes))), key
            )
            if self.on_all_items and "variant" not in key:
                yield Figure(AUTO_ERROR, self.on_all_items, variant=ALL_ITEMS, **key)
                yield Figure(AUTO_ERROR, self._constant_error(), variant=CONSTANT, **key)
            return
        rule = evidence.confidence.rule(chosen.threshold)
        if evidence.weak_slices:
            # A slice's value may be private, and a note is shared as it stands, so the slices have rows of their own.
            rule += ", except in the slices where it fails"
        yield Figure(AUTO_SHARE, self._mean(1.0 * self.taken(chosen), evidence.stands_for), **key)
        yield Figure(AUTO_THRESHOLD, Measured(chosen.threshold), note=rule, **key)
        yield Figure(AUTO_ERROR, self.error(chosen), note="; ".join((*evidence.notes, *self._limits())), **key)
        yield from self._missed(chosen, key)
        if "variant" in key:
            return
        yield Figure(AUTO_ERROR, self._constant_error(), variant=CONSTANT, **key)
        if (groups := groups_of(self.study)) and not groups.periods:
            for one in self.by_group:
                part = Slice([(groups.column, groups.names[one.group])])
                yield Figure(AUTO_ERROR, one.error, slice=part, variant=OVER_LIMIT if one.over_limit else "", **key)

    def routes(self) -> pd.DataFrame:
        if self.chosen is None:
            return routes_to_people(self.study, self.verdicts)
        exceptions = {
            "it comes before the baseline": ~self.evidence.graded,
            "its group has no labels": ~self.evidence.covered,
            "its group errs too often": self.excepted,
            "the judge fails on its slice": self.in_weak_slice,
        }
        return routes_by_threshold(
            self.study, self.verdicts, self.evidence.confidence, self.chosen.threshold, exceptions
        )

    def curve(self) -> Iterator[dict[str, Any]]:
        for one in self.candidates:
            yield {
                "source": self.evidence.confidence.source,
                "threshold": one.threshold,
                "share": float(np.average(self.taken(one), weights=self.evidence.stands_for)),
                "error": weighted_rate(*self._tested_at(one)).estimate,
                "upper_bound": one.error.upper_bound(one.level) if one.level else np.nan,
                "safe": one.safe,
            }

    def _mean(self, values: Floats, weights: Floats) -> Measured:
        rows = np.flatnonzero(weights)
        sample = values[rows], weights[rows], self.study.corpus.clusters[rows]
        return Measured(weighted_rate(*sample).estimate, len(rows), Interval(*rate_interval(*sample)))

    def _weak_slices(self, key: dict[str, Any]) -> Iterator[Figure]:
        evidence = self.evidence
        decision = evidence.confidence.decision
        error = 1 - evidence.labels[np.arange(len(decision)), decision] * (decision != MISSING)
        for one in evidence.weak_slices:
            weights = evidence.weight * one.items
            found = self._mean(error, weights) if weights.any() else Undefined("this pool labelled none of its items")
            yield Figure(AUTO_ERROR, found, slice=one.part, variant=WEAK_SLICE, **key)

    def _missed(self, chosen: ThresholdTest, key: dict[str, Any]) -> Iterator[Figure]:
        """For the failure, or else for each label, the share of its items that automatically get another."""
        decisions, evidence = decisions_of(self.study), self.evidence
        skipped = ~evidence.labels.any(axis=1)
        for one in decisions.watched:
            missed = (self.taken(chosen) | self.verdicts.leaked) & (evidence.confidence.decision != one)
            weights = evidence.weight * evidence.labels[:, one]
            found: Measured | Undefined = Undefined("no labelled item has that label")
            if weights.any():
                found = self._mean(1.0 * missed, weights)
                # At worst, the skipped items that would be missed all have this label.
                worst = self._mean(1.0 * missed, weights + evidence.weight * (skipped & missed))
                assert isinstance(found.interval, Interval) and isinstance(worst.interval, Interval)
                found = found._replace(interval=Interval(found.interval.low, worst.interval.high))
            yield Figure(AUTO_MISSED, found, subject=decisions.subjects[one], **key)

    def _constant_error(self) -> Measured:
        """The error rate of passing every item or, with no failure named, of always giving the commonest label."""
        labels, failure = self.evidence.labels, decisions_of(self.study).failure
        weights = self.evidence.weight * labels.any(axis=1)
        return self._mean(
            1 - labels[:, (weights @ labels).argmax()] if failure == MISSING else labels[:, failure], weights
        )

    def _limits(self) -> Iterator[str]:
        """Clauses on what the bound does not cover."""
        if (groups := groups_of(self.study)) and len(groups.names) > 1:
            yield f"the bound is for all the {'periods' if groups.periods else 'groups'} together, and not for each"
        if not self.evidence.graded.all():
            yield "it leaves out the periods before the baseline, whose items go to a person"
        if uncovered := int((~self.evidence.covered & self.evidence.graded).sum()):
            yield f"it does not cover the {uncovered:,} items of groups that have no labels, which go to a person"
        if (version := latest_version(self.study, self.verdicts)) > 1 and not self.study.manifest.final:
            yield f"the judge is at version {version}, and the bound holds only if no edit was tuned to these labels"

    def _why_none(self) -> str:
        """Why there is no threshold."""
        if not self.evidence.confidence.source:
            return NO_SIGN
        if self.on_all_items is None:
            return self._why_none_is_safe()
        assert isinstance(self.on_all_items.interval, Interval)
        if self.on_all_items.interval.high <= self.max_error:
            return _TELLS_NOTHING
        reason = self._why_none_is_safe()
        return f"{_TELLS_NOTHING}. {reason[0].upper()}{reason[1:]}"

    def _why_none_is_safe(self) -> str:
        """Why no candidate is safe, and how many labels would settle it where more would help."""
        limit, labels = f"{100 * self.max_error:g}%", int(self.evidence.labels[self.evidence.weight > 0].any(1).sum())
        if self.over_limit:
            recent = self.over_limit[0]
            periods = int(self.evidence.group.max()) + 1 - recent.group
            return (
                f"in the latest {'period' if periods == 1 else f'{periods} periods'} with labels it errs on "
                f"{recent.error.estimate:.0%} of the items that it would decide, so its earlier periods cannot vouch "
                "for a threshold"
            )
        starts = [one for one in self.candidates if one.starting_level]
        if not starts and self.evidence.weak_slices:
            return "outside the slices where it fails, too few labelled items are left to test a threshold"
        if not starts:
            return "too few of the labelled items have a confidence; record one with every verdict"
        if any(one.safe for one in self.candidates):
            return f"the {labels:,} labels do not settle where to cut its scores; label more items"
        best = min(starts, key=lambda one: (growth_needed(one, self.max_error), one.error.estimate))
        surest = (self.evidence.confidence.values >= best.threshold) & ~self.in_weak_slice
        share = np.average(surest, weights=self.evidence.stands_for)
        outside = ", outside the slices where it fails," if self.evidence.weak_slices else ""
        seen = f"on the surest {share:.0%} of the items{outside} it errs on {best.error.estimate:.1%}"
        growth = growth_needed(best, self.max_error)
        if needed := size_to_settle(labels, lambda shrinkage: shrinkage**-2 >= growth):
            advice = f"about {needed:,} labels in all would show it"
            if not is_within_reach(needed, labels):
                advice = "it would take far more labels to show it; improve the judge, or accept a higher `max_error`"
            too_few = f"{labels:,} labels are too few to show that this stays under {limit}"
            return f"{seen}, but {too_few}; if that rate held, {advice}"
        if min(rate_interval(*self._tested_at(one))[0] for one in starts) < _WELL_UNDER * self.max_error:
            return (
                f"{seen}, but {labels:,} labels are too few to say whether the true rate is under {limit}; label more"
            )
        if rate_interval(*self._tested_at(starts[0]))[0] > self.candidates[-1].error.estimate:
            return (
                "it errs most where it is surest; check that its confidence is higher for surer, whichever the verdict"
            )
        return (
            f"at best, {seen}, so more labels are unlikely to help; improve the judge, or accept a higher `max_error`"
        )
