"""A plan, in words and two small tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from harness.analyses.figure import Undefined
from harness.escaping import terminal_text
from harness.planning.cheapest import FEW_ITEMS
from harness.planning.lean import LeanPlan
from harness.planning.plan import Plan
from harness.planning.recall import RecallPlan

_SCHEMES = {"S1": "S1: whole raters", "S2": "S2: within items", "S3": "S3: batches"}
_CERTAIN = 0.995
_NEGLIGIBLE_RATER_VARIANCE = 0.0005**2


def print_plan(console: Console, plan: Plan) -> None:
    def say(text: str, style: str = "") -> None:
        console.print(terminal_text(text, style))

    if recall := plan.recall:
        within = f"within {100 * recall.within:g} points"
        say(f"\nLabels needed to know a judge's recall of “{recall.label}” {within}", "bold")
        console.print(_recall_table(recall))
        say(_recall_advice(recall))
    for _, designs in plan.cheapest.groupby(["epsilon", "pool_size"], dropna=False, sort=False):
        say(f"\n{_heading(plan, designs.iloc[0])}", "bold")
        console.print(_designs_table(designs, plan.upper_bounds))
        for sentence in (_advice(designs, plan.config.power, plan.upper_bounds), *_understatement(designs)):
            say(sentence)
    if (plan.cheapest["reached"] & plan.cheapest["doubtful"]).any():
        say(f"* Doubtful: it has under {FEW_ITEMS} items, or more raters than a typical item has ratings.", "yellow")
    for note in plan.notes:
        say(note, "yellow")
    if isinstance(plan.lean, Undefined):
        say(f"\nNo plan for a judge's lean: {plan.lean.reason}.")
    elif lean := plan.lean:
        toward = lean.pools[lean.lean > 0]
        say(
            f"\nPower to detect a judge's lean of {100 * abs(lean.lean):g} points toward {toward} ({lean.rule})", "bold"
        )
        console.print(_lean_table(lean))
        say(_lean_advice(lean, plan.config.power))
        say(_rater_limit(lean, plan.config.power))
    console.print(terminal_text(f"\nWrote {plan.folder / 'plan.csv'}; curves are in plan/ beside it."), soft_wrap=True)


def _heading(plan: Plan, row: "pd.Series[Any]") -> str:
    cut = "" if pd.isna(row["pool_size"]) else f", cut to {row['pool_size']} raters"
    return f"Cheapest items × raters for {plan.config.power:.0%} power at ε = {row['epsilon']:g} ({plan.pool}{cut})"


def _designs_table(designs: pd.DataFrame, upper_bounds: bool) -> Table:
    most = "at most " if upper_bounds else ""
    table = Table("Metric", *(_SCHEMES[scheme] for scheme in designs["scheme"].unique()), box=box.SIMPLE_HEAD)
    for metric, rows in designs.groupby("metric", sort=False):
        cells = (
            f"{_design(row)} ({most}{row['power']:.0%})" if row["reached"] else f"none (best {row['power']:.0%})"
            for _, row in rows.iterrows()
        )
        table.add_row(str(metric), *cells)
    return table


def _design(row: "pd.Series[Any]") -> str:
    return f"{row['items']:,} × {row['raters']} = {row['ratings']:,}{'*' if row['doubtful'] else ''}"


def _advice(designs: pd.DataFrame, power: float, upper_bounds: bool) -> str:
    """Name the cheapest design that reaches the power, under a scheme in which raters recur if there is one."""
    scheme = next(scheme for scheme in ("S1", "S3", "S2") if (designs["scheme"] == scheme).any())
    reached = designs[(designs["scheme"] == scheme) & designs["reached"]]
    if reached.empty:
        return f"Under {scheme}, no design reaches {power:.0%} power. Add larger `budgets` or more `raters`."
    best = reached.sort_values(["doubtful", "ratings", "power"], ascending=[True, True, False]).iloc[0]
    if upper_bounds:
        least = f"Under {scheme}, it takes at least {_design(best)} ratings, scored by {best['metric']}."
        return f"{least} This pilot is too thin to say how many would be enough."
    caution = " S2 ignores that raters recur, so take this as the least that you need." if scheme == "S2" else ""
    return f"The cheapest under {scheme} is {_design(best)} ratings, scored by {best['metric']}.{caution}"


def _understatement(designs: pd.DataFrame) -> Iterator[str]:
    """Say, for each other scheme, how far the designs that S2 picks fall short under it."""
    for scheme, rows in designs[designs["s2_ratings"].notna()].groupby("scheme"):
        both, never = rows[rows["reached"]], rows[~rows["reached"]]
        times = _range(both["ratings"] / both["s2_ratings"], ".2g") if len(both) else ""
        needs = [f"needs {'as many' if times == '1' else f'{times} times the'} ratings"] if times else []
        needs += [f"finds no design for {', '.join(never['metric'])}, where S2 does"] if len(never) else []
        yield (
            f"The designs that S2 picks have {_range(rows['s2_power'], '.0%')} power under {scheme}, "
            f"which {', and '.join(needs)}."
        )


def _range(values: "pd.Series[float]", form: str) -> str:
    ends = (
        f"{end:.0f}" if end >= 10 else format(end, form)  # Two significant digits would write 100 as 1e+02.
        for end in (values.min(), values.max())
    )
    return " to ".join(dict.fromkeys(ends))


def _recall_table(recall: RecallPlan) -> Table:
    table = Table(box=box.SIMPLE_HEAD)
    for header in ("If its recall is", "Items with that label", "Items to label", "95% interval"):
        table.add_column(header, justify="right")
    for share, cases, items, low, high in recall.table.itertuples(index=False):
        amounts = (f"{items:,}", f"{low:,} to {high:,}") if recall.rate else ("unknown", f"{low:,} or more")
        table.add_row(f"{share:.0%}", f"{cases:,}", *amounts)
    return table


def _recall_advice(recall: RecallPlan) -> str:
    seen = f"The rate of “{recall.label}” is {recall.rate:.1%} in the {recall.rated:,} items labelled by {recall.pool}."
    if not recall.rate:
        return f"{seen} Label more, until some turn up."
    most = int(recall.table["items"].max())
    needed = f"Whatever the recall, {most:,} would do: {most - recall.rated:,} more, drawn at random."
    return f"{seen} {needed if most > recall.rated else 'Those are enough.'} Items that share a prompt count for less."


def _lean_table(lean: LeanPlan) -> Table:
    powers = lean.table.pivot_table(index="items", columns="split_share", values="power")
    table = Table(box=box.SIMPLE_HEAD)
    for header in ("Items", *(f"{share:.0%} split" for share in powers.columns)):
        table.add_column(header, justify="right")
    table.add_column()
    for items, row in zip(powers.index, powers.to_numpy(), strict=True):
        note = "needs more labels" if items > lean.items else ""
        table.add_row(f"{items:,}", *(f"{power:.0%}" for power in row), note)
        if row.min() >= _CERTAIN:
            break
    return table


def _lean_advice(lean: LeanPlan, power: float) -> str:
    stock = f"The pools share {lean.items:,} items, and split on {lean.split:,}."
    reached = lean.table[lean.table["power"] >= power].sort_values(["items", "power"], ascending=[True, False])
    if reached.empty:
        return f"{stock} No sample of up to {lean.table['items'].max():,} reaches {power:.0%} power."
    items, share = int(reached["items"].iloc[0]), reached["split_share"].iloc[0]
    if items > lean.items:
        return f"{stock} That is too few: have both pools label about {items:,} in all, and judge them all."
    if items == lean.items:
        return f"{stock} Judge them all."
    return f"{stock} Use `sample: {{items: {items}, split_share: {share:g}}}`."


def _rater_limit(lean: LeanPlan, power: float) -> str:
    opening = "These figures are for these raters."
    if isinstance(lean.rater_variance, Undefined):
        return f"{opening} A claim about a pool needs more ({lean.rater_variance.reason})."
    if lean.rater_variance < _NEGLIGIBLE_RATER_VARIANCE:
        return f"{opening} The ratings show no sign of rater effects that would add to the need."
    limit = (
        f"{opening} For a claim about raters like these, rater effects add a standard error of roughly "
        f"{100 * lean.rater_variance**0.5:.1f} points, which only more raters can shrink"
    )
    reached = lean.table.loc[lean.table["rater_power"] >= power, "items"]
    if len(reached):
        return f"{limit}: {power:.0%} power then takes {reached.min():,} items."
    return f"{limit}: no number of items gives more than {lean.most_rater_power:.0%} power."
