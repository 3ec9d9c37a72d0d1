"""How was each judge's reply read?"""

from collections.abc import Iterator

import pandas as pd

from harness.analyses.replies.reading import READINGS, as_shown
from harness.report.evidence import Evidence
from harness.report.exhibit import Exhibit
from harness.report.sheets import sheet


def exhibits(evidence: Evidence) -> Iterator[Exhibit]:
    tables = [evidence.table(READINGS, **evidence.headline(judge)) for judge in evidence.real_judges]
    if tables := [table for table in tables if len(table)]:
        note = "Each judge under its headline condition, over all repeats."
        note += " A label is as the judge saw the pair." * evidence.scale.paired
        shown = as_shown(pd.concat(tables).drop(columns="condition"))
        table = sheet("Replies, each kind with an example", shown, note, f"tables/{READINGS.name}.csv")
        yield Exhibit("readings", "How were the replies read?", sheet=table)
