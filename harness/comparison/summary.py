"""The differences between two runs, on one screen."""

import pandas as pd
from rich.console import Console
from rich.table import Table

from harness.analyses.agreement.correlation import CORRELATION, CORRELATION_LEAN
from harness.analyses.agreement.lean import LEAN
from harness.analyses.agreement.levels import AGREEMENT
from harness.analyses.keys import Name
from harness.analyses.replies.unusable import UNUSABLE_SHARE
from harness.analyses.rows import Row
from harness.analyses.stability.order import ORDER_CHANGE
from harness.comparison.compare import Differences
from harness.escaping import terminal_text

_SHOWN = {
    AGREEMENT: "agreement with {pool}",
    CORRELATION: "correlation with {pool}",
    LEAN: "lean, {pool}",
    CORRELATION_LEAN: "correlation lean, {pool}",
    ORDER_CHANGE: "changes with the order",
    UNUSABLE_SHARE: "unusable replies",
}


def print_comparison(console: Console, comparison: Differences) -> None:
    console.print(terminal_text(f"A: {comparison.a}\nB: {comparison.b}"))
    console.print(terminal_text(f"On the items that both runs scored, under the rule {comparison.rule}."))
    shown = _SHOWN.keys() - ({LEAN} if any(row.metric is CORRELATION_LEAN for row in comparison.rows) else set())
    groups: dict[tuple[Name, Name], list[tuple[str, ...]]] = {}
    for row, a, b in zip(comparison.rows, comparison.figures["a"], comparison.figures["b"], strict=True):
        if row.metric in shown and row.rule in ("", comparison.rule):
            groups.setdefault((row.judge, row.condition), []).append(_cells(row, a, b))
    for (judge, condition), lines in groups.items():
        console.print(terminal_text(f"\n{judge}, {condition}", "bold"))
        table = Table("", "A", "B", "B − A (95% interval)", "", box=None, header_style="dim")
        for cells in lines:
            table.add_row(*map(terminal_text, cells))
        console.print(table)
    console.print()
    for warning in comparison.warnings:
        console.print(terminal_text(f"! {warning}", "yellow"))
    for gate in comparison.gates:
        outcome, style = ("passed", "green") if gate.passed else ("failed", "red")
        console.print(terminal_text("\n  ".join((f"Gate {outcome}: {gate.gate}", *gate.failures)), style))
    console.print(terminal_text(f"Every difference: {comparison.b / 'compare.csv'}"))


def _cells(row: Row, a: float, b: float) -> tuple[str, ...]:
    name = _SHOWN[row.metric].format(pool=row.pool)
    if pd.isna(row.estimate):
        return name, "", "", row.note, ""
    level, change = ("{:.2f}", "{:+.2f}") if row.metric.unit == "coefficient" else ("{:.1%}", "{:+.1%}")
    difference = change.format(row.estimate)
    if row.interval:
        difference += f" ({' to '.join(map(change.format, row.interval))})"
    reading = "too few items" if row.shaky else {1: "higher", -1: "lower", 0: "no clear change"}[row.sign]
    return name, level.format(a), level.format(b), difference, reading
