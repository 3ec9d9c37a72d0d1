"""How was each judge's reply parsed into a verdict?"""

from collections.abc import Iterator

import pandas as pd

from harness.analyses.replies.parsing import READINGS, as_shown
from harness.report.context import ReportContext
from harness.report.page_tables import page_table
from harness.report.subsection import Subsection


def subsections(context: ReportContext) -> Iterator[Subsection]:
    if context.results.manifest.final:  # The examples are held-out items and the replies to them.
        return
    tables = [context.index.table(READINGS, **context.headline(judge)) for judge in context.real_judges]
    if tables := [table for table in tables if len(table)]:
        note = "Each judge under its headline condition, over all repeats."
        if context.scale.paired:
            note += " A label is as the judge saw the pair."
        shown = as_shown(pd.concat(tables).drop(columns="condition"))
        table = page_table("Replies, each kind with an example", shown, note, f"tables/{READINGS.name}.csv")
        yield Subsection("readings", "How were the replies parsed?", page_table=table, on_page="folded")
