"""Whatever is missing, every analysis of people gives figures or reasons: no crash, no warning, no bare NaN."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.analyses.pools import coefficients, systematic
from harness.analyses.results import metrics
from harness.analyses.rows import KEY
from harness.corpus.scale import PAIRWISE
from tests.support.raters import NOMINAL, ORDINAL, Simulation
from tests.support.studies import Found, analyses_of, corpus_of, study_of, verdict_rows

pytestmark = pytest.mark.filterwarnings("error")

FAULTS = {
    "no ids": lambda rows: rows.assign(rater=""),
    "some ids": lambda rows: rows.assign(rater=rows["rater"].where(rows.index % 2 == 0, "")),
    "one rater": lambda rows: rows.assign(rater="x"),
    "no times": lambda rows: rows.drop(columns=["time", "seconds"], errors="ignore"),
    "empty times": lambda rows: rows.assign(time=pd.Series(dtype="datetime64[s, UTC]"), seconds=np.nan),
    "one time": lambda rows: rows.assign(time=pd.Timestamp(0, tz="UTC"), seconds=3.0),
    "one label": lambda rows: rows.assign(label=rows["label"].iloc[0]),
    "one pool": lambda rows: rows.assign(pool="crowd"),
    "three pools": lambda rows: rows.assign(pool=rows["pool"].where(rows.index % 3 > 0, "staff")),
    "no overlap": lambda rows: rows.assign(pool=np.where(rows["item"].str[-1] < "5", "crowd", "expert")),
    "one rating": lambda rows: rows.drop_duplicates("item"),
}


@settings(max_examples=35)
@given(
    scale=st.sampled_from([PAIRWISE, ORDINAL, NOMINAL]),
    size=st.sampled_from([1, 2, 12, 80]),
    faults=st.lists(st.sampled_from(list(FAULTS)), max_size=2),
    judge=st.sampled_from(["none", "random", "constant", "unusable"]),
    texts=st.sampled_from([["", "?"], ["same"], ["red fox", "blue hen", "red hen", "größe 猫猫猫"], None]),
    one_cluster=st.booleans(),
)
def test_thin_data_gives_reasons(scale, size, faults, judge, texts, one_cluster):
    simulation = Simulation(size, items=size, raters=4, scale=scale)
    ratings, items = simulation.ratings, simulation.items.assign(kind=np.resize(["a", "b", ""], size))
    ratings["region"] = np.where(ratings["rater"].str[-1] < "2", "north", "south")
    for fault in faults:
        ratings = FAULTS[fault](ratings)
    items = items.assign(prompt=np.resize(texts, size)) if texts else items[["item", "cluster"]]
    corpus = corpus_of(ratings, items.assign(cluster="c") if one_cluster else items, scale)
    codes = {"random": simulation.random.integers(-1, scale.codes, (2, 2, size)), "constant": [0] * size}
    verdicts = [] if judge == "none" else [verdict_rows(corpus, codes.get(judge, [-1] * size))]
    found = Found(
        study_of(corpus, *verdicts, bootstrap={"replicates": 100}),
        *analyses_of("raters", "slices", "review"),
        coefficients,
        systematic,
    )
    figures = found.figures
    assert set(figures["metric"]) <= set(metrics())
    assert not figures.duplicated(list(KEY)).any()
    assert (figures["estimate"].notna() | (figures["note"] != "")).all()
    assert not np.isinf(figures[["estimate", "low", "high", "p"]]).any(axis=None)
    assert not any("nan" in text.split() or "\n" in text for text in (*figures["note"], *found.caveats))
    assert found.tables["review"]["worth"].between(0, 1).all()


def test_results_do_not_depend_on_the_order_of_rows():
    simulation = Simulation(0, items=120, raters=5)
    before = Found(study_of(simulation.corpus()), *analyses_of("raters", "slices", "review"), coefficients, systematic)
    simulation.ratings = simulation.ratings.sample(frac=1, random_state=0)
    after = Found(study_of(simulation.corpus()), *analyses_of("raters", "slices", "review"), coefficients, systematic)
    pd.testing.assert_frame_equal(before.figures, after.figures)
    pd.testing.assert_frame_equal(before.tables["raters"], after.tables["raters"])
