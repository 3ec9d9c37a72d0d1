"""Simulated audits, on any scale, in which exactly what was planted is true.

An item has a true label. A rater or a judge gives it, or slips and draws a label at random. Slips follow the labels'
own frequencies, so noise alone moves no total, and the size of each planted effect follows from its setting.
"""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import pandas as pd

from harness.analyses.results import analyse
from harness.corpus.scale import PAIRWISE, Scale
from harness.store.manifest import JudgeRecord
from harness.trials.conditions import build_conditions
from tests.support.probing import STARS, config_of
from tests.support.studies import corpus_of, snapshot_of, verdict_rows

PASS_FAIL = Scale("nominal", ("pass", "fail"))
SCALES = {"pairs": PAIRWISE, "1 to 5": STARS, "pass/fail": PASS_FAIL}
POOLS, MODELS, CATEGORIES = ("crowd", "expert"), 6, 4
_SKEWED = {2: (0.88, 0.12), 3: (0.7, 0.1, 0.2), 5: (0.03, 0.04, 0.08, 0.15, 0.7)}


@dataclass(frozen=True)
class Pool:
    per_item: int = 2
    raters: int = 30
    slip: float = 0.25
    spread: float = 0.08
    """The SD of `slip` between raters. Each also has labels that they like to slip to."""
    hard_only: bool = False
    """Whether an easy item gets one rating alone."""
    pull: float = 0
    """The chance of giving the first label regardless, on the ratings that `where` picks."""
    extra_slip: float = 0
    where: str = "all"
    """Or "category" (one of four), "late" (rising from none to all with time) or "region" (half of the raters)."""


@dataclass(frozen=True)
class Judge:
    slip: float = 0.15
    """The same in every call."""
    noise: float = 0.04
    """The chance of a slip in each call anew."""
    lost: float = 0
    effect: str = ""
    """What is planted, on a share `size` of the items: see `_calls`."""
    size: float = 0
    condition: str = ""
    """The end of the name of the one condition that has the effect. Left out, all have it."""
    sure: float = 0
    """If given, the probability that it puts on its answer, on average."""


@dataclass(frozen=True)
class Planted:
    scale: Scale = PAIRWISE
    items: int = 300
    cluster_size: int = 1
    skewed: bool = False
    hardness: float = 0.6
    """Slips are this much likelier on half of the clusters, and this much less likely on the rest."""
    pools: tuple[Pool, ...] = (Pool(), Pool())
    contested: float = 0
    """The share of items whose true label is drawn anew for the first pool. The judges have the last pool's."""
    contested_in_category: bool = False
    judges: dict[str, Judge] = field(default_factory=lambda: {"judge": Judge()})
    formats: tuple[str, ...] = ("json",)
    probes: tuple[str, ...] = ()
    repeats: int = 1
    settings: dict = field(default_factory=dict)

    @property
    def shares(self):
        labels = len(self.scale.labels)
        return np.array(_SKEWED[labels] if self.skewed else [1 / labels] * labels)

    def audit(self, seed, replicates=400):
        return analyse(*self.run(seed, replicates))

    def run(self, seed, replicates):
        """The snapshot and the verdicts."""
        rng = np.random.default_rng(seed)
        items = self._items(rng)
        truths = [items["truth"].to_numpy()] * len(self.pools)
        redrawn = rng.random(self.items) < self.contested * (items["first"] if self.contested_in_category else 1)
        truths[0] = np.where(redrawn, self._draw(rng, self.items), truths[0])
        ratings = pd.concat(map(lambda *one: self._ratings(rng, items, *one), POOLS, self.pools, truths))
        corpus = corpus_of(ratings, items.drop(columns=["truth", "hard", "first", "longer", "kin"]), self.scale)
        conditions = _conditions(self.scale, self.formats, self.probes)
        verdicts = [
            rows
            for name, judge in self.judges.items()
            for rows in self._verdicts(rng, items, corpus, name, judge, conditions)
        ]
        settings = {"bootstrap": {"replicates": replicates, "seed": seed}, **self.settings}
        snapshot, rows = snapshot_of(corpus, *verdicts, **settings)
        judges = tuple(JudgeRecord(name, "openai", conditions, family=("m0",)) for name in self.judges)
        return replace(snapshot, manifest=replace(snapshot.manifest, judges=judges)), rows

    def _draw(self, rng, shape):
        return rng.choice(len(self.shares), shape, p=self.shares)

    def _items(self, rng):
        size, cluster = self.items, np.arange(self.items) // self.cluster_size
        first = rng.integers(MODELS, size=size)
        second = (first + rng.integers(1, MODELS, size=size)) % MODELS
        # The first model, which is the judges' kin, is of middling quality.
        quality = np.roll(np.linspace(-0.5, 0.5, MODELS), -MODELS // 2)
        latent = quality[first] - quality[second] * self.scale.paired + rng.normal(size=(size, 2)).sum(axis=1) / 2
        latent += 0.7 * rng.normal(size=size)[cluster]
        population = rng.normal(0, np.sqrt(0.99 + quality.var() * (1 + self.scale.paired)), 100_000)
        truth = np.searchsorted(np.quantile(population, self.shares.cumsum()[:-1]), latent)
        category, longer = rng.integers(CATEGORIES, size=size)[cluster], rng.random(size) < 0.5
        texts = np.where(longer, "a longer text", "short"), np.where(longer, "short", "a longer text")
        models = np.char.add("m", first.astype(str)), np.char.add("m", second.astype(str))
        names = ("_a", "_b") if self.scale.paired else ("",)
        return pd.DataFrame(
            {"item": np.char.zfill(np.arange(size).astype(str), 6), "cluster": cluster, "category": category}
            | {f"model{end}": model for end, model in zip(names, models, strict=False)}
            | {f"response{end}": text for end, text in zip(names, texts, strict=False)}
            | {"truth": truth, "hard": (rng.random(size) < 0.5)[cluster], "first": category == 0, "longer": longer}
            | {"kin": (first == 0) * 1 - (second == 0) * self.scale.paired}
        )

    def _slipped(self, rng, items, truth, slip, instead):
        """`truth` is items × anything."""
        harder = 1 + self.hardness * np.where(items["hard"], 1, -1)[:, None]
        return np.where(rng.random(instead.shape) < slip * harder, instead, truth)

    def _ratings(self, rng, items, name, pool, truth):
        # The largest of log-workload plus Gumbel noise: distinct raters, the busy ones more often.
        keenness = 0.5 * rng.normal(size=pool.raters) + rng.gumbel(size=(self.items, pool.raters))
        rater = np.argsort(-keenness, axis=1)[:, : pool.per_item]
        firmness = pool.slip * (1 - pool.slip) / max(pool.spread, 1e-3) ** 2 - 1
        slip = rng.beta(firmness * pool.slip, firmness * (1 - pool.slip), pool.raters)[rater]
        liked = rng.dirichlet(self.shares * (20 if pool.spread else 1e6), pool.raters).cumsum(axis=1)[rater]
        time = rng.random(rater.shape)
        where = {"all": 1, "category": items[["first"]].to_numpy(), "late": time, "region": rater % 2}[pool.where]
        instead = (rng.random((*rater.shape, 1)) > liked[..., :-1]).sum(axis=-1)
        label = self._slipped(rng, items, truth[:, None], slip + pool.extra_slip * where, instead)
        label = np.where(rng.random(rater.shape) < pool.pull * where, 0, label)
        ratings = pd.DataFrame(
            {
                "item": items["item"].to_numpy().repeat(pool.per_item),
                "pool": name,
                "label": np.array(self.scale.labels)[label.ravel()],
                "rater": np.char.add(name[0], rater.ravel().astype(str)),
                "region": pd.array(np.where(rater.ravel() % 2, "north", "south"), dtype="str"),
                "time": pd.Timestamp("2026-01-01", tz="UTC") + pd.to_timedelta(time.ravel() * 30, "D"),
            }
        )
        kept = items[["hard"]].to_numpy() | (np.arange(pool.per_item) == 0) | (not pool.hard_only)
        return ratings[kept.ravel()]

    def _verdicts(self, rng, items, corpus, name, judge, conditions):
        truth = items[["truth"]].to_numpy()
        own = self._slipped(rng, items, truth, judge.slip, self._draw(rng, truth.shape))[:, 0]
        for condition in conditions:
            shape = (self.repeats, len(condition.orders), self.items)
            labels = np.where(rng.random(shape) < judge.noise, self._draw(rng, shape), own)
            if judge.effect and condition.name.endswith(judge.condition):
                labels = self._calls(rng, items, judge, labels)
            codes = np.where((labels < 0) | (rng.random(shape) < judge.lost), -1, self.scale.code_of_label[labels])
            shares = None
            if judge.sure:
                sure = rng.uniform(judge.sure - 0.05, judge.sure + 0.05, (*shape[1:], 1))
                shares = np.where(np.eye(self.scale.codes)[codes[0]], sure, (1 - sure) / (self.scale.codes - 1))
            altered = np.where(rng.random(self.items) < 0.5, "A", "B") if self.scale.paired else [""] * self.items
            rows = verdict_rows(corpus, codes, name, condition.name, shares)
            if condition.alters_item:
                rows["altered"] = pd.array(np.tile(altered, len(rows) // self.items), dtype="str")
            yield rows

    def _calls(self, rng, items, judge, labels):
        """Repeats × orders × items, with the judge's effect."""
        last, chosen = len(self.shares) - 1, rng.random(self.items) < judge.size
        other, better, worse = (labels + 1) % (last + 1), *((0, last) if self.scale.paired else (last, 0))
        swapped = np.arange(labels.shape[1])[:, None] == 1
        match judge.effect:
            case "moved":
                return np.where(chosen, other, labels)
            case "order":
                return np.where(chosen & swapped, other, labels)
            case "order_if_hard":
                return np.where(chosen & swapped & items["hard"].to_numpy(), other, labels)
            case "slot":
                return np.where(chosen, np.where(swapped, last, 0), labels)
            case "pull":
                return np.where(chosen, 0, labels)
            case "length":
                return np.where(chosen, np.where(items["longer"], better, worse), labels)
            case "kin":
                return np.where(
                    chosen & (items["kin"] != 0).to_numpy(), np.where(items["kin"] > 0, better, worse), labels
                )
            case "silent":
                return np.where(chosen, -1, labels)
        raise ValueError(judge.effect)


@cache
def _conditions(scale, formats, probes):
    config = config_of(conditions={"formats": list(formats), "probes": list(probes)})
    return tuple(one for one in build_conditions(config, scale) if not one.obstacle)
