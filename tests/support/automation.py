"""Simulated traffic for automatic decisions: a known truth, and a judge that is right more often where it is surer."""

import numpy as np
import pandas as pd
from scipy import special

from harness.analyses.review import automatic
from harness.report.context import ReportContext
from harness.report.topics import automatic as topic
from tests.support import production
from tests.support.studies import study_of
from tests.support.trusted import rated
from tests.support.verdict_cases import with_columns


def traffic(size=2000, seed=0, cut=-0.6, noise=0.6):
    """An item fails where its quality is under `cut`. The judge sees it with noise, as a `score` of 1 to 10."""
    generator = np.random.default_rng(seed)
    quality = generator.normal(size=size)
    seen = quality + generator.normal(0, noise, size)
    return pd.DataFrame(
        {
            "item": [f"t{n:05}" for n in range(size)],
            "truth": np.where(quality < cut, "fail", "pass"),
            "verdict": np.where(seen < cut, "fail", "pass"),
            "confidence": special.expit(2 * np.abs(seen - cut)).round(2),
            "score": np.clip(np.round(6.5 + 2 * seen), 1, 10).astype(int),
        }
    )


def recorded(table, *columns, name="j", **settings):
    """A recorded judge with the table's verdicts, and these of its other columns."""
    path = table[["item", "verdict", *columns]].rename(columns={"verdict": "label"})
    return {"name": name, "backend": "recorded", "path": path, **settings}


def decided(folder, table, labels=400, judges=None, kind="nominal", max_error=0.1, failure="fail", **more):
    """The results of this analysis alone. `labels` is a table of ratings, or a number of the first items."""
    ratings = production.labels_of(table[:labels]) if isinstance(labels, int) else labels
    items = table.drop(columns=["confidence", "score"], errors="ignore")
    primary = {"max_error": max_error, "failure": failure}
    settings = {
        "judges": judges or [recorded(table, "confidence")],
        "primary": primary,
        "analyses": [automatic],
        **more,
    }
    return production.analysed(folder, kind, items, ratings if len(ratings) else None, **settings)


def by_topic(topics, failed, flagged, confidence, max_error):
    """A study in memory, in which every item is rated and has a `topic`."""
    corpus, rows = rated(failed.astype(int), j=flagged.astype(int))
    rows = rows.query("order == 'ab'").assign(confidence=confidence.astype(str))
    return study_of(with_columns(corpus, topic=topics), rows, primary={"failure": "fail", "max_error": max_error})


def claims(results):
    return [claim for subsection in topic.subsections(ReportContext(results)) for claim in subsection.claims]


def save_traffic():
    """The files of the walk-through, in the current folder."""
    table = traffic(5000)
    table[["item"]].assign(response="…").to_csv("outputs.csv", index=False)
    recorded(table, "confidence")["path"].to_csv("verdicts.csv", index=False)
    production.labels_of(table[:600]).to_csv("labels.csv", index=False)
