"""Which items are most worth an expert's time?"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.analyses.figure import Outputs, Table
from harness.analyses.keys import Pair, TableKind
from harness.analyses.pools.comparisons import compare, compared_pools, ratings_in_words
from harness.analyses.review.routing import estimate_risk, reviewed_judges, uncertainty_signals
from harness.analyses.study import Study
from harness.corpus.corpus import TEXT_COLUMNS, Corpus
from harness.corpus.rules import split_items
from harness.stats.arrays import MISSING, Bools, Floats, Ints
from harness.verdicts.by_item import Verdicts
from harness.verdicts.explanations import explanations

REVIEW_TABLE = TableKind("review", "The items most worth an expert's time.")
_CELL = 32_000
"""A spreadsheet's cell holds 32,767 characters."""


def analyse(study: Study) -> Outputs:
    corpus, reasons = study.corpus, dict(_reasons(study))
    disputed, against = _disputed(study), _against_judges(study)
    worth = 1 - (1 - (disputed + _risk(study)) / (2 if study.primary else 1)) * (1 - against)
    listed = np.flatnonzero(sum(reasons.values(), np.zeros(len(corpus))))
    items = listed[np.argsort(-worth[listed].round(9), kind="stable")][: study.settings.people.review_items]
    columns = {
        "rank": np.arange(1, len(items) + 1),
        "item": corpus.items["item"].to_numpy()[items],
        "worth": worth[items].round(3),
        "reason": ["; ".join(words for words, holds in reasons.items() if holds[item]) for item in items],
        **{f"ratings {pool}": [ratings_in_words(corpus, pool, item) for item in items] for pool in corpus.pools},
        **{
            f"verdict {judge}": np.array([*corpus.scale.labels, ""])[verdicts.label[items]]
            for judge, verdicts in reviewed_judges(study).items()
        },
    }
    table = pd.DataFrame(columns | _texts(corpus, items)).assign(disputed=disputed[items].round(3))
    table = table.assign(against_judge=against[items].round(3)) if study.primary else table
    attributes = corpus.items.drop(columns=["item", "cluster", *TEXT_COLUMNS], errors="ignore").iloc[items]
    attributes = attributes.map(_fitted).reset_index(drop=True)
    explained = _explanations(study, items)
    table = table.join(attributes.rename(columns={name: f"{name} (item)" for name in (*table, *explained)}))
    # The explanations come last, so that a reviewer reads the item before the judge's case for its verdict.
    yield Table(REVIEW_TABLE, table.assign(**explained))


def _explanations(study: Study, items: Ints) -> dict[str, list[str]]:
    """Return a column for each judge that explained any of these verdicts."""
    if study.settings.report.redact:
        return {}
    found = {judge: explanations(verdicts, items) for judge, verdicts in reviewed_judges(study).items()}
    return {f"explanation {judge}": list(map(_fitted, texts)) for judge, texts in found.items() if any(texts)}


def _reasons(study: Study) -> Iterator[tuple[str, Bools]]:
    for first, second in study.pairs:
        yield f"{first} and {second} give different labels", split_items(study.corpus, first, second, study.majority)
    for pool in study.corpus.pools:
        within = compare(study, Pair(pool, pool))
        yield f"the raters of {pool} are divided", within.items & (within.agreement <= 0.5)
    for judge, verdicts in reviewed_judges(study).items():
        yield f"{judge} gave no usable verdict", _unusable(study, judge)
        for words, values in uncertainty_signals(study, judge).items():
            yield f"{judge} {words}", values >= 0.5
        yield f"{judge} gives a label that no rater gave", _contradicted(study, verdicts) > 0


def _contradicted(study: Study, verdicts: Verdicts) -> Floats:
    """Score each item by how firmly the raters contradict the verdict.

    It is 0 unless no rater gave the verdict, and nears 1 with more raters and with their distance from it.
    """
    given = sum((ratings.counts for ratings in study.corpus.by_pool.values()), np.zeros((len(study.corpus), 1)))
    apart, credit = np.ones_like(given), study.scale.credit
    if credit is not None:
        apart = (1 + np.abs(credit[verdicts.label, None] - credit) / np.ptp(credit)) / 2
    alone = verdicts.scored & (given[np.arange(len(given)), verdicts.label] == 0)
    contradicted: Floats = alone * (given * apart).sum(axis=1) / (given.sum(axis=1) + 1)
    return contradicted


def _against_judges(study: Study) -> Floats:
    """Return `_contradicted` halfway between the judges' maximum and their mean, so that one among many counts."""
    each = np.array(
        [_contradicted(study, one) for one in reviewed_judges(study).values()] or [np.zeros(len(study.corpus))]
    )
    against: Floats = (each.max(axis=0) + each.mean(axis=0)) / 2
    return against


def _unusable(study: Study, judge: str) -> Bools:
    verdicts = study.primary[judge]
    asked = np.bincount(verdicts.rows["position"], minlength=len(study.corpus)) > 0
    unusable: Bools = asked & (verdicts.label == MISSING)
    return unusable


def _disputed(study: Study) -> Floats:
    """Score each item from 0 to 1 by how far apart two people's ratings of it lie.

    Disagreement between pools counts in full, and that within a pool by half, unless there is only one pool.
    """
    credit, disputed = study.scale.credit, np.zeros(len(study.corpus))
    for pools in compared_pools(study):
        comparison = compare(study, pools)
        apart = 1 - comparison.agreement
        if credit is not None:
            # Opposite winners, or opposite ends of a scale, matter more than neighbouring labels.
            distance = np.abs(credit[:, None] - credit) / np.ptp(credit)
            apart = (apart + ((comparison.first @ distance) * comparison.second).sum(axis=1)) / 2
        weight = 0.5 if pools[0] == pools[1] and study.pairs else 1
        disputed = np.maximum(disputed, weight * apart * comparison.items)
    return disputed


def _risk(study: Study) -> Floats:
    """Return the probability of a wrong verdict, averaged over the judges. An item that a judge never saw gets its
    mean.
    """
    risk = np.zeros(len(study.corpus))
    for judge, verdicts in reviewed_judges(study).items():
        learnt = estimate_risk(study, judge, False)
        probability = learnt.probability if learnt else np.max(list(uncertainty_signals(study, judge).values()), axis=0)
        usual = probability[verdicts.scored].sum() / max(verdicts.scored.sum(), 1)
        risk += np.select([verdicts.scored, _unusable(study, judge)], [probability, 1.0], usual)
    return risk / max(len(reviewed_judges(study)), 1)


def _texts(corpus: Corpus, items: Ints) -> dict[str, list[str]]:
    """Return the items' texts by column, each with the earlier turns that lead to it."""
    earlier = {"prompt": "history", "response_a": "history_a", "response_b": "history_b", "response": ""}
    texts = {}
    for name, history in earlier.items():
        if corpus.has(name):
            own = corpus.items[name].iloc[items].tolist()
            before = corpus.items[history].iloc[items].tolist() if corpus.has(history) else [""] * len(own)
            texts[name] = [
                _fitted(f"[Earlier turns]\n{turns}\n\n[This turn]\n{text}" if turns else text)
                for turns, text in zip(before, own, strict=True)
            ]
    return texts


def _fitted(text: str) -> str:
    return text if len(text) <= _CELL else f"{text[:_CELL]} [cut: {len(text) - _CELL:,} more characters]"
