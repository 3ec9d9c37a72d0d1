"""Run `harness plan`: load the pool's ratings, simulate studies from them, and write plan.csv and plan/."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from harness.analyses.claim_rules import LEANS
from harness.analyses.study import Study
from harness.config.narrowing import for_each_criterion
from harness.config.plan import Scheme
from harness.config.root import Config
from harness.corpus.corpus import Corpus, PoolRatings
from harness.corpus.holdout import tuning_part
from harness.corpus.load import load_corpus
from harness.corpus.rules import rules_for
from harness.corpus.sample import draw_sample
from harness.errors import suggest
from harness.planning.charts import draw_lean, draw_power
from harness.planning.cheapest import FEW_ITEMS, cheapest_designs
from harness.planning.grid import sweep_grid
from harness.planning.lean import LeanPlan, plan_lean
from harness.planning.plan import Plan
from harness.planning.recall import plan_recall
from harness.planning.schemes import PilotRatings, UnsupportedSchemeError, source_for
from harness.report.aliases import shared_title
from harness.report.data_files import by_criterion, write_csv
from harness.report.replacing import replacing
from harness.spelling import name_key
from harness.stats.arrays import Floats
from harness.stats.multiple_comparisons import bonferroni
from harness.store.folder import Snapshot, criterion_folder
from harness.store.manifest import FORMAT_VERSION, Manifest
from harness.sweep.design import spelt_as_in

_MOST_DRAWN_TWICE = 0.1


def make_plans(config: Config) -> tuple[dict[str, Plan], pd.DataFrame]:
    """Plan each criterion. Return the plans by name, and plan.csv. A criterion's files go in its part of the run
    folder.
    """
    criteria = len(config.criteria or ()) or 1
    plans = dict(for_each_criterion(config, lambda one: (one.criterion_name, make_plan(one, criteria))))
    table = by_criterion({name: plan.table for name, plan in plans.items()})
    if config.criteria:
        with replacing(config.run_folder, "plan") as draft:
            write_csv(table, draft / "plan.csv")
    return plans, table


def make_plan(config: Config, criteria: int = 1) -> Plan:
    """Plan one criterion. It writes plan.csv and the folder plan/, and touches nothing else in the run folder."""
    whole, settings = load_corpus(config), config.plan
    config = spelt_as_in(whole, config)
    corpus = tuning_part(whole, config)
    pool = _pool(config, corpus)
    sources, notes = _sources(config, corpus, pool)
    study = _study(config, corpus)
    lean = (
        plan_lean(study, settings.lean, settings.power, _lean_level(config, study, criteria)) if study.pairs else None
    )
    recall_pool = pool if settings.pool else config.primary.pool_among(corpus.pools)
    recall = plan_recall(corpus, recall_pool, config.primary.failure, settings.within)
    grid = sweep_grid(settings, sources, len(corpus.scale.labels), config.bootstrap.seed)
    ratings, cuts = corpus.by_pool[pool], settings.pool_size or [0]
    typical = grid["pool_size"].fillna(0).map({size: np.median(_per_item(ratings, size)) for size in cuts})
    per_item = _per_item(ratings, min(cuts))
    upper_bounds = len(per_item) < FEW_ITEMS or _drawn_twice(per_item) > _MOST_DRAWN_TWICE
    cheapest = cheapest_designs(grid, settings.power, typical).assign(upper_bound=upper_bounds)
    notes = [*corpus.metadata.warnings, *notes, *_warnings(per_item, grid)]
    if config.holdout:
        notes.append("This plan rests on the tuning items, and its numbers do not include those to be held out.")
    plan = Plan(
        settings,
        pool,
        criterion_folder(config.run_folder, config.criterion_name),
        grid,
        cheapest,
        lean,
        recall,
        tuple(notes),
        shared_title(corpus.metadata, bool(config.corpus.name)) if config.report.redact else corpus.metadata.title,
        upper_bounds,
    )
    with replacing(plan.folder, "plan", ["plan/*.csv", "plan/*.svg"]) as draft:
        _write(plan, draft)
    return plan


def _lean_level(config: Config, study: Study, criteria: int) -> float:
    """Return the significance level of the report's test of a lean, Bonferroni-adjusted for judges, pairs and
    criteria."""
    judges = sum(judge.backend != "baseline" for judge in config.judges)
    return bonferroni(LEANS.significance_level, max(judges, 1) * len(study.pairs) * criteria)


def _pool(config: Config, corpus: Corpus) -> str:
    wanted = config.plan.pool or corpus.pools[0]
    pool = {name_key(pool): pool for pool in corpus.pools}.get(name_key(wanted))
    if pool is None:
        raise config.error("plan.pool", f"there is no pool '{wanted}'. {suggest(wanted, corpus.pools)}")
    ratings = corpus.by_pool[pool]
    if ratings.rated.sum() < 2 or np.ptp(ratings.label) == 0:
        raise config.error("plan.pool", f"{pool} rated one item or used one label, so nothing varies to plan from.")
    if config.plan.pool_size and not ratings.has_ids:
        raise config.error("plan.pool_size", f"{pool} lacks rater ids, so it cannot be cut down. Remove this key.")
    if (largest := max(config.plan.pool_size or [0])) > len(ratings.raters):
        raise config.error("plan.pool_size", f"{largest} is more than the {len(ratings.raters)} raters of {pool}.")
    return pool


def _sources(config: Config, corpus: Corpus, pool: str) -> tuple[dict[Scheme, PilotRatings], list[str]]:
    sources, notes = {}, []
    for scheme in sorted(config.plan.schemes):
        try:
            sources[scheme], filled = source_for(scheme, corpus, pool, np.random.default_rng(config.bootstrap.seed))
        except UnsupportedSchemeError as reason:
            notes.append(f"{scheme} is refused: {reason}.")
            continue
        if filled:
            notes.append(f"Under {scheme}, {filled:,} missing ratings were filled in from others of the same item.")
    if not sources:
        raise config.error("plan.schemes", f"{' '.join(notes)} S2 works on any ratings.")
    return sources, notes


def _study(config: Config, corpus: Corpus) -> Study:
    """Return a study with no judges, which supplies the strata and the rule that a run would use."""
    if config.primary.rule not in (None, *rules_for(corpus)):
        raise config.error("primary.rule", f"this corpus cannot use it. Use one of: {', '.join(rules_for(corpus))}.")
    settings = config.model_dump(mode="json", include={"name", "sample", "primary"})
    manifest = Manifest(FORMAT_VERSION, "", settings, corpus.metadata, ())
    sample = draw_sample(corpus, config.sample, config.primary.rule)
    return Study(Snapshot(manifest, corpus, sample, pd.DataFrame()), pd.DataFrame())


def _per_item(ratings: PoolRatings, pool_size: int) -> Floats:
    """The ratings of each item, or about what is left of them in a pool of that size. 0 is the whole pool."""
    per_item: Floats = ratings.per_item[ratings.rated]
    return np.ceil(per_item * pool_size / len(ratings.raters)) if pool_size else per_item


def _drawn_twice(per_item: Floats) -> float:
    """The probability that two simulated raters of an item draw the same one of its ratings."""
    return float(np.mean(1 / per_item).round(6))


def _warnings(per_item: Floats, grid: pd.DataFrame) -> Iterator[str]:
    if len(per_item) < FEW_ITEMS:
        yield f"Do not rely on this plan: it resamples {len(per_item)} items, and a pilot needs {FEW_ITEMS} or more."
    if (same := _drawn_twice(per_item)) > _MOST_DRAWN_TWICE:
        yield (
            f"Items have so few ratings that two simulated raters draw the very same one {same:.0%} of the time. "
            "They agree more than people would, so the powers above are upper bounds. "
            f"A pilot with {1 / _MOST_DRAWN_TWICE:.0f} or more ratings an item gives a truer plan."
        )
    if beyond := [int(raters) for raters in grid["raters"].unique() if raters > per_item.min()]:
        yield (
            f"K = {', '.join(map(str, beyond))} exceeds the ratings that an item has: {(per_item < beyond[0]).sum():,} "
            f"of {len(per_item):,} items have fewer than {beyond[0]}, and the median is {np.median(per_item):g}. "
            "Their ratings are reused, so new raters would bring more variety than is simulated."
        )
    if grid["items"].max() > len(per_item):
        yield f"Designs of more than {len(per_item):,} items assume that new items would be like these."


def _write(plan: Plan, draft: Path) -> None:
    (folder := draft / "plan").mkdir()
    write_csv(plan.table, draft / "plan.csv")
    write_csv(plan.grid, folder / "grid.csv")
    write_csv(plan.cheapest, folder / "cheapest.csv")
    for scheme in plan.grid["scheme"].unique():
        draw_power(plan, scheme, folder / f"power-{scheme}.svg")
    if plan.recall:
        write_csv(plan.recall.table, folder / "recall.csv")
    if isinstance(plan.lean, LeanPlan):
        write_csv(plan.lean.table, folder / "lean.csv")
        draw_lean(plan, plan.lean, folder / "lean.svg")
