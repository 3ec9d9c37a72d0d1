"""Each judge's threshold for automatic decisions, the figures that go with it, and the routes of the unrated items."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analyses.figure import Figure, Measured, Outputs, Table, Undefined
from harness.analyses.review.automatic import (
    AUTO_CURVE,
    AUTO_ERROR,
    AUTO_MISSED,
    AUTO_SHARE,
    AUTO_THRESHOLD,
    BEST_OF_JUDGES,
    CONSTANT,
    ROUTES,
)
from harness.analyses.review.decisions import decisions_of
from harness.analyses.review.evidence import Evidence, evidence_for, latest_version
from harness.analyses.review.routing import reviewed_judges
from harness.analyses.study import Study
from harness.memo import memoised
from harness.stats.arrays import MISSING, Bools, Floats
from harness.stats.risk_control import (
    SIGNIFICANCE_LEVEL,
    Candidate,
    assess_thresholds,
    error_bound,
    growth_needed,
    rate_interval,
    weighted_rate,
)
from harness.stats.sample_size import size_to_settle
from harness.stats.statistic import Interval
from harness.verdicts.by_item import Verdicts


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
                outputs += _no_threshold(evidence.reason, key)
            else:
                search = _Search(study, verdicts, evidence, SIGNIFICANCE_LEVEL)
                outputs += search.figures(key)
                curves += (key | point for point in search.curve())
                if len(judges) > 1:
                    stricter = _Search(study, verdicts, evidence, SIGNIFICANCE_LEVEL / len(judges))
                    outputs += stricter.figures(key | {"variant": BEST_OF_JUDGES})
            if pool == study.graded_pool and not study.corpus.rated.all():
                routes.append(_routes(study, verdicts, search))
    if curves:
        outputs.append(Table(AUTO_CURVE, pd.DataFrame(curves)))
    if routes:
        outputs.append(Table(ROUTES, pd.concat(routes, ignore_index=True)))
    return outputs


def _no_threshold(reason: str, key: dict[str, Any]) -> Iterator[Figure]:
    yield Figure(AUTO_SHARE, Measured(0, interval=Interval(0, 0)), note=reason, **key)
    yield Figure(AUTO_THRESHOLD, Undefined(reason), **key)
    yield Figure(AUTO_ERROR, Undefined(reason), **key)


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
    def candidates(self) -> list[Candidate]:
        return assess_thresholds(self.evidence.tested, self.max_error, self.level)

    @cached_property
    def chosen(self) -> Candidate | None:
        """The safe candidate that takes the most items. All the safe ones hold at once, so any may be chosen."""
        safe = [one for one in self.candidates if one.safe and one.threshold > self.evidence.contrary]
        return safe[-1] if safe else None

    def taken(self, candidate: Candidate) -> Bools:
        return (self.evidence.confidence.values >= candidate.threshold) & self.evidence.covered

    def figures(self, key: dict[str, Any]) -> Iterator[Figure]:
        chosen, evidence = self.chosen, self.evidence
        if chosen is None:
            yield from _no_threshold(". ".join((self._why_none(), *map(str.capitalize, evidence.notes))), key)
            return
        tested, confidence = evidence.tested, evidence.confidence
        among = tested.confidence >= chosen.threshold
        low = rate_interval(tested.error[among], tested.weight[among], tested.cluster[among])[0]
        bounds = Interval(low, error_bound(chosen, len(self.candidates), self.max_error, self.level))
        error = Measured(chosen.error.estimate, int(among.sum()), bounds)
        yield Figure(AUTO_SHARE, self._mean(1.0 * self.taken(chosen), evidence.stands_for), **key)
        yield Figure(AUTO_THRESHOLD, Measured(chosen.threshold), note=confidence.rule(chosen.threshold), **key)
        yield Figure(AUTO_ERROR, error, note="; ".join((*evidence.notes, *self._limits())), **key)
        yield from self._missed(chosen, key)
        if "variant" not in key:
            yield Figure(AUTO_ERROR, self._constant_error(), variant=CONSTANT, **key)

    def curve(self) -> Iterator[dict[str, Any]]:
        for one in self.candidates:
            yield {
                "source": self.evidence.confidence.source,
                "threshold": one.threshold,
                "share": float(np.average(self.taken(one), weights=self.evidence.stands_for)),
                "error": one.error.estimate,
                "upper_bound": one.error.upper_bound(one.level) if one.level else np.nan,
                "safe": one.safe,
            }

    def _mean(self, values: Floats, weights: Floats) -> Measured:
        rows = np.flatnonzero(weights)
        sample = values[rows], weights[rows], self.study.corpus.clusters[rows]
        return Measured(weighted_rate(*sample).estimate, len(rows), Interval(*rate_interval(*sample)))

    def _missed(self, chosen: Candidate, key: dict[str, Any]) -> Iterator[Figure]:
        """For the failure, or else for each label, the share of its items that automatically get another."""
        decisions, evidence = decisions_of(self.study), self.evidence
        skipped = ~evidence.labels.any(axis=1)
        for one in range(len(decisions.words)) if decisions.failure == MISSING else [decisions.failure]:
            missed = self.taken(chosen) & (evidence.confidence.decision != one)
            missed = missed | (self.verdicts.leaked & (evidence.confidence.decision != one))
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
        if uncovered := int((~self.evidence.covered).sum()):
            yield f"it does not cover the {uncovered:,} items of groups that have no labels, which go to a person"
        if (version := latest_version(self.study, self.verdicts)) > 1 and not self.study.manifest.final:
            yield f"the judge is at version {version}, and the bound holds only if no edit was tuned to these labels"

    def _why_none(self) -> str:
        """Why no candidate is safe, and how many labels would settle it where more would help."""
        limit, labels = (
            f"{100 * self.max_error:g}%",
            int((self.evidence.weight * self.evidence.labels.any(1) > 0).sum()),
        )
        starts = [one for one in self.candidates if one.starting_level]
        if not starts:
            return "too few of the labelled items have a confidence; record one with every verdict"
        if any(one.safe for one in self.candidates):
            return f"the {labels:,} labels do not settle where to cut its scores; label more items"
        best = min(starts, key=lambda one: (growth_needed(one, self.max_error), one.error.estimate))
        share = np.average(self.evidence.confidence.values >= best.threshold, weights=self.evidence.stands_for)
        seen = f"on the surest {share:.0%} of the items it errs on {best.error.estimate:.1%}"
        growth = growth_needed(best, self.max_error)
        if needed := size_to_settle(labels, lambda shrinkage: shrinkage**-2 >= growth):
            return (
                f"{seen}, but {labels:,} labels are too few to show that this stays under {limit}; if that rate held, "
                f"about {needed:,} labels in all would show it"
            )
        return f"even {seen}, so more labels are unlikely to help; improve the judge, or accept a higher `max_error`"


def _routes(study: Study, verdicts: Verdicts, search: _Search | None) -> pd.DataFrame:
    """A row for each unrated item. One that goes to a person has the reason, and no verdict to sway them."""
    rows = np.flatnonzero(~study.corpus.rated)
    values, verdict = np.full(len(rows), np.nan), np.full(len(rows), MISSING)
    reasons = {"no safe threshold": np.ones(len(rows), dtype=bool)}
    if search and search.chosen:
        confidence = search.evidence.confidence
        values, verdict = confidence.values[rows], confidence.decision[rows]
        reasons = {
            "not judged": verdicts.replies()[rows] == 0,
            "no usable verdict": verdict == MISSING,
            "its group has no labels": ~search.evidence.covered[rows],
            "no confidence": np.isnan(values),
            "below the threshold": values < search.chosen.threshold,
        }
    reason = np.select(list(reasons.values()), list(range(len(reasons))), MISSING)
    automatic = reason == MISSING
    names = [words.replace("“", "").replace("”", "") for words in decisions_of(study).words]

    def spelt(words: list[str], index: np.ndarray) -> "pd.api.extensions.ExtensionArray":
        return pd.array([*words, ""], dtype="str").take(index)

    return pd.DataFrame(
        {
            "judge": verdicts.judge,
            "item": study.corpus.items["item"].array.take(rows),
            "route": spelt(["person", "automatic"], automatic.astype(int)),
            "verdict": spelt(names, np.where(automatic, verdict, MISSING)),
            "confidence": values,
            "reason": spelt(list(reasons), reason),
        }
    )
