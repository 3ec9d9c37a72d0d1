"""`harness run --dry-run`: what was read, what would be sent, and what that would cost."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from harness.analyses.replies.parsing import Replies, as_shown, readings, warnings_on
from harness.corpus.corpus import Corpus, LoadReport, source_names
from harness.corpus.sample import stratum_names
from harness.escaping import terminal_text
from harness.gates import doomed_gates
from harness.judges.judge import Judge, RecordedVerdicts
from harness.messages import without_quotes
from harness.report.holdout import which_items
from harness.report.wording import across_criteria
from harness.sweep.costs import amount, in_words
from harness.sweep.design import Design
from harness.sweep.estimate import LONG_TEXT, ConditionEstimate, JudgeEstimate, RunEstimate, estimate, recorded_replies
from harness.sweep.held_out_in_prompts import held_out_warnings
from harness.sweep.leaks import leak_warnings
from harness.sweep.schedule import shortfalls
from harness.trials.condition import Condition


def print_dry_run(console: Console, *designs: Design) -> None:
    """Print each criterion's corpus, sample, judges and a sample prompt, and then the totals and warnings."""
    planned = set[tuple[str, str]]() if designs[1:] else None
    estimates = [estimate(design, planned) for design in designs]
    by_criterion = {}
    for design, found in zip(designs, estimates, strict=True):
        if criterion := design.config.criterion_name:
            if design is not designs[0]:
                console.line()
            console.rule(terminal_text(f"Criterion: {criterion}", "bold"), align="left")
        by_criterion[criterion] = _print_design(console, design, found)
    _heading(console, "In all")
    print_lines(console, _totals(designs[0], estimates))
    warnings = list(across_criteria(by_criterion))
    print_lines(console, (f"Warning: {warning}" for warning in warnings), "yellow")
    outcome = "can run, with the warnings above" if warnings else "are in order"
    console.print(f"\nThe config and the data {outcome}. Nothing was sent or written.", highlight=False)


def _print_design(console: Console, design: Design, found: RunEstimate) -> tuple[str, ...]:
    """Print one criterion's part, and return its warnings."""
    _print_corpus(console, design.corpus)
    _print_sample(console, design)
    misread = list[str]()
    for name, judge in design.judges.items():
        if isinstance(judge, RecordedVerdicts):
            _print_recorded(console, name, judge, design)
        else:
            _print_live(console, judge, found.judges[name])
        replies = _replies(design, name, found)
        if not design.config.final:
            _print_parsed_replies(console, readings(replies, design.corpus.scale))
        misread += warnings_on(replies, design.corpus.scale)
    quoting = list(held_out_warnings(design))
    if design.config.final:
        misread = list(map(without_quotes, misread))
    else:
        if not quoting:
            _print_prompt(console, design)
        for name in design.column_prompters:
            _print_columns(console, design, name)
    of_prompts = (*design.prompter.warnings, *design.prompter.unseen) if design.prompter else ()
    of_judges = (*found.warnings, *design.column_warnings, *_gaps(design), *leak_warnings(design), *misread)
    return (*design.corpus.metadata.warnings, *of_prompts, *quoting, *of_judges, *doomed_gates(design))


def _gaps(design: Design) -> Iterable[str]:
    """Yield a warning for each recorded judge that lacks an item, or one of its orders.

    Its figures leave such items out.
    """
    ids = design.corpus.items["item"][design.sample.drawn]
    for name, judge in design.judges.items():
        if isinstance(judge, RecordedVerdicts):
            orders = judge.rows.groupby("item")["order"].nunique().reindex(ids, fill_value=0)
            needed = max(orders.max(), 1) if design.corpus.scale.paired else 1
            if lacking := int((orders < needed).sum()):
                yield f"{name} lacks a verdict, or one of its orders, on {lacking:,} of the {len(ids):,} items."


def _print_corpus(console: Console, corpus: Corpus) -> None:
    console.print(terminal_text(f"Corpus: {corpus.metadata.title}", "bold"))
    scale = f"{corpus.scale.kind} ({', '.join(corpus.scale.labels)})"
    print_lines(
        console, [f"{len(corpus):,} items in {len(np.unique(corpus.clusters)):,} clusters; the scale is {scale}."]
    )
    print_lines(console, _load_reports(corpus.metadata.accounts))
    rows = [
        (name, f"{len(pool.item):,}", f"{pool.rated.sum():,}", f"{len(pool.raters):,}" if pool.raters else "no ids")
        for name, pool in corpus.by_pool.items()
    ]
    print_table(console, ("pool", "ratings", "items", "raters"), rows)
    for first, second in corpus.pool_pairs:
        shared = corpus.rated_by_both((first, second)).sum()
        print_lines(console, [f"{first} and {second} both rated {shared:,} items."])


def _load_reports(reports: Sequence[LoadReport]) -> Iterator[str]:
    for name, load_report in zip(source_names(reports), reports, strict=True):
        left_out = "; ".join(f"{reason}: {rows:,}" for reason, rows in load_report.left_out.items() if rows)
        read = f"{name}: {load_report.read:,} rows read, {load_report.used:,} used."
        yield f"{read} Left out, {left_out}." if left_out else read


def _print_sample(console: Console, design: Design) -> None:
    sample = design.sample
    _heading(console, f"Sample: {sample.drawn.sum():,} items")
    if which := which_items(design.config.holdout, design.config.final):
        print_lines(console, [which])
    if len(design.corpus.pools) > 1 or not design.corpus.rated.all():
        members = {name: sample.stratum == index for index, name in enumerate(stratum_names(design.corpus))}
        print_lines(
            console, (f"{sample.drawn[of].sum():,} of {of.sum():,} {name}" for name, of in members.items() if of.any())
        )
    if design.prompter and sample.subsample.sum() < sample.drawn.sum():
        print_lines(console, [f"Conditions other than {design.primary} run on {sample.subsample.sum():,} of them."])


def _print_recorded(console: Console, name: str, judge: RecordedVerdicts, design: Design) -> None:
    _heading(console, f"Judge: {name} (makes no calls)")
    covered = design.sample.drawn[design.corpus.positions(judge.rows["item"].drop_duplicates())].sum()
    print_lines(console, [*_load_reports(judge.accounts), f"It has verdicts on {covered:,} items of the sample."])


def _print_live(console: Console, judge: Judge, found: JudgeEstimate) -> None:
    settings, price = judge.settings, judge.settings.price
    _heading(console, f"Judge: {settings.name} ({settings.model})" if settings.model else f"Judge: {settings.name}")
    running = {name: one for name, one in found.conditions.items() if one.support.status != "not_run"}
    rows = [(name, *_estimate_cells([one], judge)) for name, one in running.items()]
    if len(rows) > 1:
        rows.append(("all", *_estimate_cells(list(running.values()), judge)))
    header = ["condition", "calls", "stored", "tokens in", "tokens out"]
    if price:
        header.append("cost")
    if judge.takes:
        header = header[:3]  # The harness does not see its tokens.
    print_table(console, header, [row[: len(header)] for row in rows])
    notes = shortfalls({name: one.support for name, one in found.conditions.items()})
    if reason := judge.declared().lacks.get("temperature"):
        notes.append(f"The temperature is not honoured: {reason}.")
    if _missing(found):
        notes += [f"The environment variable {name} is not set; the run needs it." for name in judge.unset_variables()]
        if judge.hosted and not price:
            notes.append("It has no `price`, so its cost is not estimated.")
    print_lines(console, notes, "yellow")
    if found.long_items:
        print_lines(console, [_long_items(judge, found)])
    if out := sum(one.out for one in found.conditions.values()):
        print_lines(console, [f"{out:,} calls are out in batches. Until they are in, they count at their worst case."])
    if shared := sum(one.shared for one in found.conditions.values()):
        print_lines(console, [f"{shared:,} calls serve an earlier criterion too, and are counted there."])
    if judge.batched and _missing(found):
        print_lines(console, ["Its calls go out in batches, at half of `price`."])
    if judge.servers and not found.preflight_done:
        print_lines(
            console, ["About ten short test calls come first. A format that the server cannot run is then left out."]
        )


def _long_items(judge: Judge, found: JudgeEstimate) -> str:
    tokens = sum(one.long_tokens for one in found.conditions.values())
    every = sum(one.prompt_tokens for one in found.conditions.values())
    price = judge.settings.price
    cost = f", which cost about {amount(price.cost(tokens, 0, 0, batched=judge.batched))}" if price else ""
    return (
        f"Items with a text of over {LONG_TEXT:,} characters: {found.long_items:,}. They take {tokens:,.0f} of the "
        f"{every:,.0f} tokens in{cost}. A prompt that does not fit the model's context is unusable, as `too_long`; "
        "`conditions.clip` would cut long texts in the middle."
    )


def _replies(design: Design, name: str, found: RunEstimate) -> list[Replies]:
    judge = design.judges[name]
    backend = next(one.backend for one in design.config.judges if one.name == name)
    if not isinstance(judge, RecordedVerdicts):
        rows = found.judges[name].replies
        conditions = list(design.for_judge(name).conditions)
    elif judge.members:
        return []
    else:
        rows = recorded_replies(design, name, judge)
        conditions = [Condition(one, judge.parser) for one in rows["condition"].unique()]
    every = (Replies(name, backend, one, rows[rows["condition"] == one.name]) for one in conditions)
    return [replies for replies in every if len(replies.rows)]


def _print_parsed_replies(console: Console, table: pd.DataFrame) -> None:
    for condition, rows in table.groupby("condition", sort=False):
        print_lines(console, [f"Its {rows['replies'].sum():,} replies under {condition} are read as:"])
        shown = as_shown(rows).drop(columns=["judge", "condition", "example"])
        texts = ("read as", "its reply", "the part that decided")
        print_table(console, list(shown.columns), shown.astype("str").to_numpy().tolist(), texts)


def _estimate_cells(conditions: Sequence[ConditionEstimate], judge: Judge) -> list[str]:
    counts = [(one.calls, one.stored, one.prompt_tokens, one.reply_tokens) for one in conditions]
    totals = [f"{total:,.0f}" for total in np.reshape(counts, (-1, 4)).sum(axis=0)]
    return [*totals, amount(_cost(conditions, judge))] if judge.settings.price else totals


def _cost(conditions: Iterable[ConditionEstimate], judge: Judge) -> float:
    price = judge.settings.price
    return (
        sum(price.cost(one.prompt_tokens, 0, one.reply_tokens, batched=judge.batched) for one in conditions)
        if price
        else 0
    )


def _missing(found: JudgeEstimate) -> int:
    return sum(one.missing for one in found.conditions.values())


def _totals(design: Design, estimates: Sequence[RunEstimate]) -> Iterable[str]:
    yield f"{sum(_missing(one) for found in estimates for one in found.judges.values()):,} calls to make."
    live = [judge for judge in design.judges.values() if isinstance(judge, Judge) and judge.settings.price]
    costs = [_cost(one.judges[judge.settings.name].conditions.values(), judge) for one in estimates for judge in live]
    found = estimates[0]
    total = sum(costs)
    spent = found.spent.known + found.spent.possible
    if costs:
        so_far = f", on top of the {in_words(found.spent)} spent so far" if spent else ""
        yield f"The priced calls will cost about {amount(total)}{so_far}."
    if total:
        yield "A model that thinks will cost more. After a small run, its own token counts replace these guesses."
    limit = design.config.max_cost
    if limit is not None and total and spent + total > limit:
        yield f"`max_cost` ({limit:g}) will stop the run before it is finished."


def _print_prompt(console: Console, design: Design) -> None:
    drawn = design.sample.in_turn()
    possible = [condition for condition in design.conditions if not condition.obstacle]
    if not (design.prompter and len(drawn) and possible):
        return
    condition = next((one for one in possible if one.name == design.primary), possible[0])
    request = design.prompter.prompt(int(drawn[0]), condition, "ab").request
    _heading(console, f"A sample prompt: item {design.corpus.items['item'].iloc[drawn[0]]}, {condition.name}")
    messages: list[tuple[str, str]] = list(request.messages)
    if request.prefill:
        messages.append(("assistant", request.prefill))
    _print_titled_texts(console, messages)


def _print_columns(console: Console, design: Design, name: str) -> None:
    prompter = design.column_prompters[name]
    for item in design.sample.in_turn()[:1].tolist():
        _heading(console, f"What {name} is given for item {design.corpus.items['item'].iloc[item]}")
        columns = prompter.prompt(item, prompter.conditions[0], "ab").request.columns or {}
        _print_titled_texts(console, columns.items())


def _print_titled_texts(console: Console, texts: Iterable[tuple[str, str]]) -> None:
    for title, text in texts:
        print_lines(console, [f"{title}:"], "dim")
        console.print(Padding.indent(terminal_text(text), 4))


def _heading(console: Console, text: str) -> None:
    console.print()
    console.print(terminal_text(text, "bold"))


def print_lines(console: Console, lines: Iterable[str], style: str = "") -> None:
    for line in lines:
        console.print(Padding.indent(terminal_text(line, style), 2))


def print_table(
    console: Console, header: Sequence[str], rows: Iterable[Sequence[str]], texts: Sequence[str] = ()
) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(name, justify="right" if place and name not in texts else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(terminal_text, row))
    console.print(Padding.indent(table, 2))
