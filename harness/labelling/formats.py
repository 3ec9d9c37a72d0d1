"""Writes a labelling sheet as a web page, as a workbook, as CSV, or as Label Studio's tasks and labelling config."""

import io
import json
import re
from collections.abc import Callable
from itertools import groupby, zip_longest
from xml.etree import ElementTree

import pandas as pd
import xlsxwriter

from harness.corpus.corpus import GUIDE_TAB
from harness.corpus.tables.draws import SETTLED_LABEL
from harness.corpus.tables.sheets import CONTINUED
from harness.escaping import printable
from harness.labelling.page import labelling_page
from harness.labelling.sheet import LabellingSheet
from harness.report.data_files import write_csv
from harness.trials.cells import clip

_CELL = 32_000
"""A spreadsheet's cell holds 32,767 UTF-16 code units, of which an emoji takes two or more."""

FileContents = dict[str, bytes]
"""The content of each file to write, by its suffix."""

_HOW_TO_SETTLE = (
    "When you have finished, unhide the columns to the right of `rater`, and read the earlier label and the judge's "
    f"case. Leave `label` as it is, and fill in `{SETTLED_LABEL}` wherever you change your mind."
)
_TEXT_WIDTH = 150
_LINE_HEIGHT = 15
_TALLEST_ROW = 409


def as_page(sheet: LabellingSheet) -> FileContents:
    """The sheet as a web page in one file."""
    return {".html": labelling_page(sheet.with_masked_probabilities()).encode()}


def as_csv(sheet: LabellingSheet) -> FileContents:
    """The sheet as CSV."""
    ids = sheet.spreadsheet_ids
    answers = pd.DataFrame({"label": "", "rater": sheet.rater}, index=ids.index)
    text = io.StringIO()
    write_csv(pd.concat([ids, _fitted(sheet.texts), answers, sheet.with_masked_probabilities().record], axis=1), text)
    return {".csv": text.getvalue().encode("utf-8-sig")}


def as_workbook(sheet: LabellingSheet) -> FileContents:
    """The sheet as an Excel workbook, with a guide on a second tab.

    The hidden columns stand between the id and the texts, so that no sorting can leave them behind. What a re-check
    reveals is hidden too, to the right of the answers.
    """
    file = io.BytesIO()
    texts = _fitted(sheet.texts)
    rows = pd.concat([sheet.items.rename("item"), sheet.record, texts], axis=1).assign(label="", rater=sheet.rater)
    first_text = 1 + sheet.record.shape[1]
    label = rows.shape[1] - 2
    if sheet.reveal is not None:
        rows = pd.concat([rows, _fitted(sheet.reveal)], axis=1).assign(**{SETTLED_LABEL: ""})
    last = rows.shape[1] - 1
    answers = {label, label + 1, last}
    width = _TEXT_WIDTH // max(texts.shape[1], 2)
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        page, guide = book.add_worksheet("Rate these"), book.add_worksheet(GUIDE_TAB)
        look = {"text_wrap": True, "valign": "top", "num_format": "@"}
        # Excel shows a long text in a cell of the text format as hashes.
        plain = book.add_format(look | {"num_format": "General"})
        bold = book.add_format(look | {"bold": True, "bottom": 1})
        answer = book.add_format(look | {"bg_color": "#FFF8DC", "border": 1, "border_color": "#CCCCCC"})
        page.set_column(0, 0, 12, book.add_format(look))
        page.set_column(1, first_text - 1, 12, None, {"hidden": True})
        page.set_column(first_text, label + 1, width)
        page.set_column(label, label + 1, 14)
        if sheet.reveal is not None:
            for column in range(label + 2, last + 1):
                wide = "explanation" in rows.columns[column]
                page.set_column(column, column, width if wide else 14, None, {"hidden": True})
            guide.write_string(2, 1, _HOW_TO_SETTLE, plain)
        page.write_row(0, 0, rows.columns, bold)
        lines = texts.map(lambda text: sum(len(line) // width + 1 for line in text.split("\n"))).max(axis=1).fillna(1)
        for number, (row, tallest) in enumerate(zip(rows.itertuples(index=False), lines, strict=True), 1):
            page.set_row(number, min((tallest + 1) * _LINE_HEIGHT, _TALLEST_ROW))
            for column, cell in enumerate(row):
                # `write` would take some texts for formulas or links.
                write = page.write_string if cell and isinstance(cell, str) else page.write
                write(number, column, cell, answer if column in answers else plain)
        page.freeze_panes(1, 0)
        page.autofilter(0, 0, len(rows), last)

        guide.set_column(0, 0, 16)
        guide.set_column(1, 1, 90)
        guide.write_string(1, 1, "Work from the top, and skip none. Choose a label for each row, and give your name.")
        top = 0
        rules = {}
        for criterion, (question, choices) in sheet.questions.items():
            guide.write_string(top, 0, criterion, book.add_format({"bold": True}))
            guide.write_string(top, 1, question, book.add_format({"text_wrap": True, "bold": True}))
            for number, (choice, meaning) in enumerate(choices.items(), top + 3):
                guide.write_string(number, 0, choice, answer)
                guide.write_string(number, 1, meaning, plain)
            # A list in the rule itself is short, and split at commas. It does survive a copy to another workbook.
            inline = re.fullmatch(r"[\w .-]{1,255}", " ".join(choices))
            rules[criterion] = {
                "validate": "list",
                "source": list(choices) if inline else f"={GUIDE_TAB}!$A${top + 4}:$A${top + 3 + len(choices)}",
                "input_message": clip(" ".join(printable(question).split()), 250),
            }
            top += len(choices) + 4
        top = 1
        for criterion, run in groupby(sheet.criteria):
            bottom = top + len(list(run)) - 1
            for column in sorted(answers - {label + 1}):
                page.data_validation(top, column, bottom, column, rules[criterion])
            top = bottom + 1
    return {".xlsx": file.getvalue()}


def as_tasks(sheet: LabellingSheet) -> FileContents:
    """The sheet as Label Studio's tasks, with their labelling config.

    Label Studio takes `$name` in its config for a field of the task, so the question travels in the tasks.
    """
    fields = {column: re.sub(r"\W", "_", column, flags=re.ASCII) for column in sheet.texts.columns}
    fields = {c: field if field == c else f"text_{place}" for place, (c, field) in enumerate(fields.items())}
    record = sheet.with_masked_probabilities().record
    data = pd.concat([sheet.items.rename("item"), record, sheet.texts.rename(columns=fields)], axis=1)
    asked = data.pop("question") if "" not in sheet.questions else sheet.questions[""].text
    tasks = [{"data": row} for row in data.assign(asked=asked).to_dict("records")]

    view = ElementTree.Element("View")
    for column, field in ((column, field) for column, field in fields.items() if field in data):
        ElementTree.SubElement(view, "Header", value=_literal(column.replace("_", " ").title()), size="5")
        ElementTree.SubElement(view, "Text", name=field, value=f"${field}")
    ElementTree.SubElement(view, "Text", name="asked", value="$asked")
    choices = ElementTree.SubElement(view, "Choices", name="label", toName="asked", choice="single-radio")
    choices.set("required", "true")
    for label, meaning in sheet.choices.items():
        choice = ElementTree.SubElement(choices, "Choice", value=_literal(label))
        if meaning:
            choice.set("hint", _literal(meaning))
        if "$" in label:
            choice.set("alias", label)
    ElementTree.indent(view)
    config = ElementTree.tostring(view, encoding="unicode") + "\n"
    return {".json": json.dumps(tasks, ensure_ascii=False, indent=1).encode(), ".xml": config.encode()}


WRITERS: dict[str, Callable[[LabellingSheet], FileContents]] = {
    ".html": as_page,
    ".xlsx": as_workbook,
    ".csv": as_csv,
    ".json": as_tasks,
}


def _fitted(texts: pd.DataFrame) -> pd.DataFrame:
    """The texts, each continued in further columns if it is too long for a cell, so that the rater can read it all."""
    columns = {}
    for name, cells in texts.items():
        for number, piece in enumerate(zip_longest(*map(_in_cells, cells), fillvalue=""), 1):
            columns[name if number == 1 else f"{name} {number} {CONTINUED}"] = piece
    return pd.DataFrame(columns, index=texts.index)


def _in_cells(text: str) -> list[str]:
    pieces = []
    while len(units := text.encode("utf-16-le", "replace")) > 2 * _CELL:
        fitting = len(units[: 2 * _CELL].decode("utf-16-le", "ignore"))
        pieces.append(text[:fitting])
        text = text[fitting:]
    return [*pieces, text]


def _literal(text: str) -> str:
    return printable(text).replace("$", "＄")
