"""Build corpora, verdicts and results in memory, with no files and no judges."""

import numpy as np
import pandas as pd

from harness.analyses.figure import Caveat, Figure, Table
from harness.analyses.inference import rows_of
from harness.analyses.keys import spelt
from harness.analyses.results import ANALYSES
from harness.analyses.rows import tabulate
from harness.analyses.study import Study
from harness.config.settings import Settings
from harness.corpus.corpus import CorpusMetadata, assemble
from harness.corpus.sample import draw_sample
from harness.corpus.scale import ORDERS, PAIRWISE
from harness.store.folder import Snapshot
from harness.store.manifest import FORMAT_VERSION, JudgeRecord, Manifest
from harness.trials.condition import Condition
from harness.trials.parsing import ReplyParser
from harness.verdicts.table import probability_columns


def corpus_of(ratings, items=None, scale=PAIRWISE, pools=None):
    """`ratings` is a DataFrame, or rows of (item, pool, label) or (item, pool, label, rater)."""
    if not isinstance(ratings, pd.DataFrame):
        ratings = list(ratings)
        ratings = pd.DataFrame(ratings, columns=["item", "pool", "label", "rater"][: len(ratings[0])])
    ratings = ratings.astype({name: "str" for name in ("item", "pool", "label", "rater") if name in ratings})
    items = pd.DataFrame({"item": ratings["item"].unique()} if items is None else items).astype("str")
    return assemble(CorpusMetadata("test", scale, tuple(pools or sorted(set(ratings["pool"])))), items, ratings)


def verdict_rows(corpus, codes, judge="judge", condition="json", probabilities=None):
    """`codes` are un-swapped indices from 0, with -1 for unusable: items, orders × items, or repeats × orders ×
    items. Given for items alone, both orders agree. `probabilities` are orders × items × codes."""
    codes = np.asarray(codes)
    codes = np.stack([codes, codes])[None] if codes.ndim == 1 else codes[None] if codes.ndim == 2 else codes
    repeat, order, item = np.indices(codes.shape).reshape(3, -1)
    code = codes.ravel()
    rows = pd.DataFrame(
        {
            "judge": judge,
            "condition": condition,
            "item": corpus.items["item"].array.take(item),
            "order": pd.array(ORDERS, dtype="str").take(order),
            "repeat": repeat.astype("int16"),
            "clipped": False,
            "altered": "",
            "label": pd.array([*corpus.scale.labels, None], dtype="str").take(corpus.scale.coarsen(code)),
            "code": pd.arrays.IntegerArray((code + 1).astype("int16"), code < 0),
            "cause": pd.array(["", "unreadable"], dtype="str").take((code < 0).astype(int)),
            "mass": np.nan,
            "reply": "",
            "model": "",
            **{
                name: pd.arrays.IntegerArray(np.zeros(len(code), "int32"), np.ones(len(code), bool))
                for name in ("prompt_tokens", "cached_tokens", "reply_tokens")
            },
            "seconds": np.nan,
            "reply_part": "",
            "conflict": False,
            "score": np.nan,
        }
    )
    for index, name in enumerate(probability_columns(corpus.scale)):
        rows[name] = np.nan if probabilities is None else probabilities[order, item, index]
    return rows


def snapshot_of(corpus, *verdicts, **settings):
    """The snapshot and the verdicts of a run, with the verdicts cut to its sample."""
    settings = Settings.model_validate({"name": "test", "bootstrap": {"replicates": 500}, **settings})
    sample = draw_sample(corpus, settings.sample, settings.primary.rule)
    rows = pd.concat(verdicts or [verdict_rows(corpus, np.zeros(len(corpus), int)).iloc[:0]], ignore_index=True)
    rows = rows[sample.drawn[corpus.positions(rows["item"])]].reset_index(drop=True)
    judges = tuple(
        JudgeRecord(
            judge,
            "recorded",
            tuple(Condition(name, ReplyParser(), base=name.rpartition("+")[0]) for name in conditions.unique()),
        )
        for judge, conditions in rows.groupby("judge", sort=False)["condition"]
    )
    manifest = Manifest(FORMAT_VERSION, "2026-01-01", settings.model_dump(mode="json"), corpus.metadata, judges)
    return Snapshot(manifest, corpus, sample, rows), rows


def study_of(corpus, *verdicts, **settings):
    return Study(*snapshot_of(corpus, *verdicts, **settings)).rated


def analyses_of(*questions):
    return [analysis for analysis in ANALYSES if analysis.__package__.rpartition(".")[2] in questions]


class Found:
    """What some analyses yield for a study."""

    def __init__(self, study, *analyses):
        outputs = [output for analysis in analyses for output in analysis.analyse(study)]
        self.figures = tabulate(rows_of(output for output in outputs if isinstance(output, Figure)))
        self.tables = {output.kind.name: spelt(output.rows) for output in outputs if isinstance(output, Table)}
        self.caveats = [output.text for output in outputs if isinstance(output, Caveat)]

    def __call__(self, metric, **key):
        return figure(self.figures, metric, **key)


def figure(figures, metric, **key):
    """The one row with this key. `variant` and `slice` are empty unless given."""
    for part, value in {"metric": metric, "variant": "", "slice": "", **key}.items():
        figures = figures[figures[part] == value]
    assert len(figures) == 1, f"{len(figures)} rows for {metric} {key}"
    return figures.iloc[0]
