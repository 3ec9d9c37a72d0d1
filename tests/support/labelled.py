"""Real corpora as arrays, for the estimator of corrected scores."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.stats.correction import WeightedItems, corrected_mean, predict, standardise
from harness.stats.label_weights import label_weights


class Scored(NamedTuple):
    outcome: np.ndarray
    scores: np.ndarray
    """Items × judges."""
    cluster: np.ndarray
    model: np.ndarray
    span: tuple[float, float]


@cache
def summeval(data, aspect="coherence"):
    """The experts' mean, with GPT-4o's and Llama 3.1's scores, sorted by article and model."""
    rows = pd.read_json(data / "summeval/model_annotations.aligned.paired.jsonl.gz", lines=True)
    rows = rows.sort_values(["id", "model_id"]).set_index(["id", "model_id"])
    outcome = np.array([np.mean([one[aspect] for one in experts]) for experts in rows["expert_annotations"]])
    judged = pd.read_csv(data / "summeval/judge_scores.csv").query("aspect == @aspect")
    scores = judged.pivot(index=["id", "model_id"], columns="judge", values="label").loc[rows.index]
    article, model = (rows.index.get_level_values(level).to_numpy() for level in (0, 1))
    return Scored(outcome, scores[["gpt-4o", "llama-31"]].to_numpy(float), pd.factorize(article)[0], model, (1, 5))


@cache
def mt_bench(data, model="gpt-3.5-turbo"):
    """One model's mean credit from people and from GPT-4, on its pairs with both orders usable."""

    def credits(rows, to_a):
        rows = rows.assign(credit=to_a.where(rows["model_a"] == model, 1 - to_a))
        rows = rows[(rows["model_a"] == model) | (rows["model_b"] == model)]
        opponent = rows["model_a"].where(rows["model_a"] != model, rows["model_b"]).rename("opponent")
        return rows.groupby(["question_id", "turn", opponent])["credit"].agg(["mean", "count"])

    votes = pd.read_parquet(data / "mt-bench/human.parquet", columns=[*_PAIR, "winner"])
    verdicts = pd.read_csv(data / "mt-bench/gpt4_verdicts.csv").query("repeat == 0")
    judge = credits(verdicts, verdicts["label"].map({"A": 1, "tie": 0.5, "B": 0})).query("count == 2")
    people = credits(votes, votes["winner"].map({"model_a": 1, "model_b": 0}).fillna(0.5)).loc[judge.index]
    question, opponent = (judge.index.get_level_values(level).to_numpy() for level in (0, 2))
    return Scored(people["mean"].to_numpy(), judge[["mean"]].to_numpy(), pd.factorize(question)[0], opponent, (0, 1))


_PAIR = ["question_id", "turn", "model_a", "model_b"]


def labelled_items(cluster, rows, chance=None, round_=None):
    """All items are judged, and `rows` are labelled."""
    weight = np.zeros(len(cluster))
    chance = np.ones(len(rows)) if chance is None else chance
    weight[rows] = label_weights(chance, np.zeros(len(rows), int) if round_ is None else round_, len(cluster))
    return WeightedItems(cluster, cluster.max() + 1, np.ones(len(cluster)), weight, weight > 0)


def corrected(items, scores, outcome, span):
    return corrected_mean(items, predict(items, standardise(scores, items.stands_for), outcome), outcome, span)
