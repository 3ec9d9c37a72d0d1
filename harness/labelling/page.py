"""Writes a labelling sheet as a web page in one file, which needs no server and may fetch nothing.

The page's scripts are in assets/. What it saves is a sheet without the texts.
"""

import base64
import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import pandas as pd
from jinja2 import Template
from markupsafe import Markup

from harness.corpus.tables.draws import SWAPPED
from harness.escaping import printable
from harness.labelling.raters import file_word
from harness.labelling.sheet import LabellingSheet, SheetQuestion
from harness.report.content_security import csp_hash
from harness.report.text_layout import text_layout
from harness.spelling import label_key

_STYLES = ("report/assets/text.css", "labelling/assets/page.css")
_SCRIPTS = ("report/assets/text.js", *(f"labelling/assets/{name}.js" for name in ("answers", "file", "view", "page")))
_TITLES = {
    "history": "Earlier turns",
    "history_a": "Earlier turns, with A",
    "history_b": "Earlier turns, with B",
    "response_a": "Response A",
    "response_b": "Response B",
}
_RESPONSES = ("response", "response_a", "response_b")
_LETTERS = "qwetyadfgcvbmiz"
"""The keys that page.js leaves free for labels."""
_CANNOT_TELL = "cannot tell"


@dataclass
class _Screen:
    """An item as the rater sees it, and the rows of the sheet that are answered there."""

    texts: dict[str, str] = field(default_factory=dict)
    rows: list[int] = field(default_factory=list)


def labelling_page(sheet: LabellingSheet) -> str:
    """The page's HTML."""
    script, style = ("".join(map(_asset, names)) for names in (_SCRIPTS, _STYLES))
    template: Template = Template(_asset("labelling/assets/page.html.j2"), autoescape=True)
    return template.render(
        style=Markup(style),
        script=Markup(script),
        style_hash=csp_hash(style),
        script_hash=csp_hash(script),
        data=Markup(_json(_page_data(sheet)).replace("<", "\\u003c")),
        is_recheck=sheet.reveal is not None,
        has_criteria=len(sheet.questions) > 1,
    )


def saved_prefix(name: str) -> str:
    """How the name of each file that a page saves begins, in characters that no browser or glob changes.

    The rater's name follows. It does not depend on the page's own file name, which mail programs and people change.
    """
    return f"{file_word(name)}-by-"


def _page_data(sheet: LabellingSheet) -> dict[str, Any]:
    columns = [name for name in sheet.texts.columns if "" in sheet.questions or name not in ("criterion", "question")]
    columns.sort(key=lambda name: name in _RESPONSES)
    texts: dict[str, int] = {}
    screens = [
        {"texts": [texts.setdefault(printable(one.texts[name]), len(texts)) for name in columns], "rows": one.rows}
        for one in _screens(sheet, columns)
    ]
    names = list(sheet.questions)
    data = {
        "name": printable(sheet.name),
        "rater": sheet.rater,
        "proposedRater": printable(sheet.proposed_rater),
        "savedPrefix": saved_prefix(sheet.name),
        "fields": [
            {
                "name": name,
                "title": _TITLES.get(name, name.replace("_", " ").capitalize()),
                "answer": name in _RESPONSES,
            }
            for name in columns
        ],
        "questions": [_question(name, question) for name, question in sheet.questions.items()],
        "questionOfRow": [names.index(name) for name in sheet.criteria],
        "screens": screens,
        "texts": list(texts),
        # As in a workbook's hidden columns, this keeps them from a glance at the source, and is no encryption.
        "hidden": base64.b64encode(_json(_hidden(sheet)).encode()).decode(),
    }
    page_id = "p" + hashlib.sha256(_json(data).encode()).hexdigest()[:16]
    return data | {"id": page_id, "layouts": list(map(text_layout, texts))}


def _screens(sheet: LabellingSheet, columns: Sequence[str]) -> list[_Screen]:
    """Put an item's criteria on one screen, wherever that keeps each criterion's rows in their random order."""
    screens: list[_Screen] = []
    of_item: dict[tuple[str, bool], int] = {}
    of_criterion: dict[str, int] = {}
    shown = zip(sheet.items, sheet.record[SWAPPED], strict=True)
    rows = zip(shown, sheet.criteria, sheet.texts[list(columns)].to_numpy().tolist(), strict=True)
    for row, (item, criterion, texts) in enumerate(rows):
        if of_item.get(item, -1) <= of_criterion.get(criterion, -1):
            of_item[item] = len(screens)
            screens.append(_Screen())
        of_criterion[criterion] = of_item[item]
        screen = screens[of_item[item]]
        screen.rows.append(row)
        screen.texts = {name: screen.texts.get(name) or text for name, text in zip(columns, texts, strict=True)}
    return screens


def _question(name: str, question: SheetQuestion) -> dict[str, Any]:
    choices: list[dict[str, Any]] = [
        {"label": label, "meaning": printable(meaning), "key": key}
        for (label, meaning), key in zip(question.choices.items(), _keys(list(question.choices)), strict=True)
    ]
    if _CANNOT_TELL not in map(label_key, question.choices):
        choices.append({"label": _CANNOT_TELL, "meaning": "", "key": "x", "aside": True})
    return {"name": name, "text": printable(question.text), "choices": choices}


def _keys(labels: Sequence[str]) -> list[str]:
    """A key for each label, or "" once they run out. A label that is one digit or letter is its own key.

    Where labels are numbers, a digit never stands for another label.
    """
    own = {label: label.lower() for label in labels if re.fullmatch(f"[0-9{_LETTERS}]", label.lower())}
    if {"A", "tie", "B"} <= set(labels):
        own["tie"] = "t"
    numeric = any(re.fullmatch(r"[-+−]?[\d.,]+", label) for label in labels)
    free = (key for key in (_LETTERS if numeric else "123456789" + _LETTERS) if key not in own.values())
    return [own.get(label) or next(free, "") for label in labels]


def _hidden(sheet: LabellingSheet) -> dict[str, Any]:
    """What the rater must not see: the cells that the page only copies into its file, and what a re-check reveals."""
    criteria = [] if "" in sheet.questions else [sheet.texts["criterion"]]
    cells = pd.concat([sheet.spreadsheet_ids, *criteria, sheet.record], axis=1).astype("str")
    reveal = None if sheet.reveal is None else sheet.reveal.map(printable).to_dict("records")
    for row in reveal or ():
        row["layout"] = text_layout(row["judge_explanation"])
    return {"columns": cells.columns.tolist(), "cells": cells.to_numpy().tolist(), "reveal": reveal}


def _asset(path: str) -> str:
    return files("harness").joinpath(path).read_text(encoding="utf-8")


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
