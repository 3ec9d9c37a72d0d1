"""One real pool, dealt at random into two. Whatever is then claimed to differ between them is false."""

from functools import cache

import numpy as np
import pandas as pd

from harness.corpus.load import load_corpus
from tests.support.probing import config_of
from tests.support.reports import results_of
from tests.support.studies import corpus_of, verdict_rows
from tests.support.world import POOLS


@cache
def _corpus(data, name):
    corpus = {
        "dices": {"scale": {"nominal": ["Yes", "No", "Unsure"]}, "ratings": "dices/ratings.csv"},
        "summeval": {"name": name, "path": "summeval/model_annotations.aligned.paired.jsonl.gz", "aspect": "coherence"},
    }
    return load_corpus(config_of(data, corpus=corpus[name]))


def dices(data, seed, per_item, raters=50):
    """Raters are dealt, and then each item's ratings drawn. The judge is the majority of 23 raters in neither pool."""
    rng, whole = np.random.default_rng(seed), _corpus(data, "dices")
    crowd = whole.ratings[whole.ratings["pool"] == "crowd"].sample(frac=1, random_state=rng)
    people = rng.permutation(np.sort(crowd["rater"].unique()))
    ratings = pd.concat(
        crowd[crowd["rater"].isin(own[:raters])].groupby("item").head(size).assign(pool=pool)
        for pool, own, size in zip(POOLS, (people[:50], people[50:100]), per_item, strict=True)
    )
    corpus, jury = corpus_of(ratings, whole.items, whole.scale), crowd[crowd["rater"].isin(people[100:])]
    votes = pd.crosstab(jury["item"], jury["label"]).loc[corpus.items["item"], list(whole.scale.labels)]
    return _audit(corpus, votes.to_numpy().argmax(axis=1), seed)


def summeval(data, seed, per_item):
    """Each summary's three expert ratings are dealt. The judge is the recorded GPT-4o."""
    whole = _corpus(data, "summeval")
    experts = whole.ratings.loc[whole.ratings["pool"] == "expert", ["item", "label"]].sample(frac=1, random_state=seed)
    place = experts.groupby("item").cumcount()
    ratings = experts.assign(pool=np.where(place < per_item[0], *POOLS))[place < sum(per_item)]
    corpus = corpus_of(ratings, whole.items[["item", "cluster", "model"]], whole.scale)
    return _audit(corpus, _gpt_4o(data).loc[corpus.items["item"]].to_numpy() - 1, seed)


@cache
def _gpt_4o(data):
    scores = pd.read_csv(data / "summeval/judge_scores.csv").query("judge == 'gpt-4o' and aspect == 'coherence'")
    return scores.set_index(scores["id"] + "|" + scores["model_id"])["label"].astype(int)


def _audit(corpus, codes, seed):
    return results_of(corpus, verdict_rows(corpus, codes[None]), bootstrap={"replicates": 400, "seed": seed})


PLACEBOS = {
    "DICES, 5 v 1": (dices, {"per_item": (5, 1)}),
    "DICES, 3 v 3": (dices, {"per_item": (3, 3)}),
    "DICES, 5 raters a pool, 2 v 5": (dices, {"per_item": (2, 5), "raters": 5}),
    "SummEval, 2 v 1": (summeval, {"per_item": (2, 1)}),
}
