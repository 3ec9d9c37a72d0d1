"""What the figures rest on: the input, the sample, and what each judge's backend did."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from harness.analyses.replies.unusable import TRIALS
from harness.analyses.replies.usage import USAGE
from harness.corpus.corpus import source_names
from harness.corpus.sample import stratum_names
from harness.judges.support import ABILITIES
from harness.report.context import ReportContext
from harness.report.page_tables import PageTable, page_table
from harness.report.wording import count, listed, sentence
from harness.store.manifest import JudgeRecord

OWN_CODE_BACKENDS = ("function", "command", "endpoint")
"""The backends whose judge is the user's own code."""
_TOKENS = {"prompt_tokens": "in prompts", "cached_tokens": "of them cached", "reply_tokens": "in replies"}


def input_tables(context: ReportContext) -> list[PageTable]:
    """Return the tables under "What was read?"."""
    page_tables = (_load_reports(context), _pools(context), _overlap(context), _sample(context))
    return [each for each in page_tables if each.rows]


def judge_facts(context: ReportContext) -> dict[str, list[tuple[str, str]]]:
    """Return, for each judge, the terms and values under "What did each judge run?"."""
    return {
        name: [(term, fact) for term, fact in _facts(context, record) if fact]
        for name, record in context.records.items()
    }


def temperature(record: JudgeRecord) -> float | None:
    """Return the judge's temperature, or None if it took no effect, as for a function, which sets its own."""
    ignored = record.backend in OWN_CODE_BACKENDS or (
        record.capabilities and "temperature" in record.capabilities.lacks
    )
    return None if ignored else record.temperature


def _load_reports(context: ReportContext) -> PageTable:
    sources = [
        ("", context.corpus.metadata.accounts),
        *((f"{name}: ", record.accounts) for name, record in context.records.items()),
    ]
    owners = [owner for owner, accounts in sources for _ in accounts]
    reports = [load_report for _, accounts in sources for load_report in accounts]
    rows = [
        (
            f"{owner}{name}",
            load_report.read,
            load_report.used,
            "; ".join(f"{number:,}: {reason}" for reason, number in load_report.left_out.items()) or "none",
        )
        for owner, name, load_report in zip(owners, source_names(reports), reports, strict=True)
    ]
    return page_table("Rows read", pd.DataFrame(rows, columns=["source", "read", "used", "left out"]))


def _pools(context: ReportContext) -> PageTable:
    rows = [
        (pool, len(ratings.item), ratings.rated.sum(), len(ratings.raters) or None)
        for pool, ratings in (context.corpus.by_pool.items() if context.pairs else ())
    ]
    return page_table("Ratings by pool", pd.DataFrame(rows, columns=["pool", "ratings", "items", "raters with an id"]))


def _overlap(context: ReportContext) -> PageTable:
    rows = [(listed(pair), context.shared_items(pair)) for pair in context.pairs]
    return page_table("Overlap between pools", pd.DataFrame(rows, columns=["pools", "items that both rated"]))


def _sample(context: ReportContext) -> PageTable:
    sample = context.results.whole_sample
    names = stratum_names(context.corpus)
    rows = [
        (names[index], (sample.stratum == index).sum(), sample.drawn[sample.stratum == index].sum())
        for index in (np.unique(sample.stratum[sample.stratum >= 0]) if context.records else ())
    ]
    if all(drawn == size for _, size, drawn in rows):  # The first screen says how many were judged.
        rows = []
    weighted = sample.drawn.sum() < (sample.stratum >= 0).sum()
    note = "Figures about judges are weighted back to the corpus, so drawing more of one kind does not skew them."
    return page_table(
        "The sample", pd.DataFrame(rows, columns=["kind", "in the corpus", "drawn"]), note if weighted else ""
    )


def _facts(context: ReportContext, record: JudgeRecord) -> Iterator[tuple[str, str]]:
    yield "Backend", record.backend
    yield "Model", record.model
    yield "Served as", ", ".join(record.served_models)
    yield "Temperature", "" if (sampling_temperature := temperature(record)) is None else f"{sampling_temperature:g}"
    if (conditions := context.conditions(record.name)) != [record.backend]:
        yield "Ran", ", ".join(conditions) or "nothing"
    for support, conditions in record.conditions_by_support().items():
        yield "Not run" if support.status == "not_run" else "Unconstrained", f"{listed(conditions)}: {support.reason}"
    for ability, reason in record.capabilities.lacks.items() if record.capabilities else ():
        yield "Cannot", f"{ABILITIES[ability]}: {reason}" if reason else ABILITIES[ability]
    yield "Unfinished", sentence(record.stopped)
    for row in context.index.table(
        TRIALS, judge=record.name, condition=context.results.primary.get(record.name)
    ).to_dict("records"):
        yield "Scored", f"{row['items_scored']:,} of {count(row['items'], 'item')}"
    if len(usage := context.index.table(USAGE, judge=record.name)):
        yield from _usage(usage)


def _usage(usage: pd.DataFrame) -> Iterator[tuple[str, str]]:
    totals = usage[["calls", *_TOKENS, "cost"]].sum(min_count=1).dropna()
    yield "Calls", f"{totals['calls']:,.0f}"
    yield "Tokens", ", ".join(f"{totals[name]:,.0f} {words}" for name, words in _TOKENS.items() if name in totals)
    if "cost" in totals:
        yield "Cost", f"{totals['cost']:,.{2 if totals['cost'] >= 1 else 4}f}, at the config's prices"
    for row in usage.dropna(subset="median_seconds").nlargest(1, "calls").to_dict("records"):
        times = f"half the calls within {row['median_seconds']:,.2f} s, and 95% within {row['p95_seconds']:,.2f} s"
        yield "Latency", f"{times}, under {row['condition']}"
