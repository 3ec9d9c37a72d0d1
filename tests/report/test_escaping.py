"""Users' text stays text. The page itself is tried in test_browser.py."""

import csv
import io
import re
from dataclasses import replace
from html import unescape
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.console import Console

from harness.escaping import markdown_text, one_line
from harness.report.contents import build_report
from harness.report.context import ReportContext
from harness.report.markdown import markdown_sentence, summary_markdown
from harness.report.page import Page
from harness.report.summary import summarise
from harness.report.terminal import print_summary
from tests.support.reports import HOSTILE

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
MARKED_UP = st.lists(st.sampled_from([*"\\`*_[]()<>|#~&!-+=:.1 \n", "a", "www", "amp;", "http://x.y"])).map("".join)
SHAPES = {"svg", "title", "style", "rect", "g", "text", "path"}


@given(MARKED_UP)
def test_markdown_renders_any_text_as_itself(text):
    rendered = MARKDOWN.render(markdown_text(text)).strip().removeprefix("<p>").removesuffix("</p>")
    assert "<" not in rendered
    assert unescape(rendered) == one_line(text)


def test_markdown_sets_our_keys_as_code_and_the_users_names_as_text():
    sentence = markdown_sentence("Lower `primary.max_error` for `my` *judge*.", ["`my` *judge*"])
    assert MARKDOWN.renderInline(sentence) == "Lower <code>primary.max_error</code> for `my` *judge*."


@given(MARKED_UP, MARKED_UP.filter(lambda name: "`" in name))
def test_no_text_escapes_from_a_code_span(text, name):
    rendered = MARKDOWN.render(markdown_sentence(f"{text}`{name}`{text}", [name]))
    assert set(re.findall(r"<(\w+)", rendered)) <= {"p", "code"}


def test_a_failed_gate_has_its_keys_as_code_in_the_summary_and_the_page(hostile, hostile_gates):
    report = build_report([hostile], [replace(hostile_gates[0], failures=("Gate on `relative_recall`.",))])
    for html in (MARKDOWN.render(summary_markdown(report)), Page(report).html()):
        assert "Gate on <code>relative_recall</code>." in html


def test_the_summary_holds_no_markup_but_its_own(hostile_folder):
    rendered = MARKDOWN.render((hostile_folder / "summary.md").read_text(encoding="utf-8"))
    own = {"h1", "h2", "p", "blockquote", "strong", "table", "thead", "tbody", "tr", "th", "td", "code"}
    assert set(re.findall(r"<(\w+)", rendered)) == own
    assert f"<td>{HOSTILE[1]}</td>" in unescape(rendered)


def test_charts_are_shapes_and_text_alone(hostile_folder):
    charts = [ElementTree.parse(file).getroot() for file in (hostile_folder / "charts").glob("*.svg")]
    elements = [element for chart in charts for element in chart.iter()]
    assert {element.tag.rpartition("}")[2] for element in elements} == SHAPES
    assert not [name for element in elements for name in element.attrib if name.startswith("on")]
    assert any("</script>" in (element.text or "") for element in elements)


@pytest.mark.parametrize("colours", [False, True])
def test_the_terminal_obeys_no_markup_or_escape_code(hostile, hostile_gates, tmp_path, colours):
    console = Console(file=io.StringIO(), width=110, force_terminal=colours)
    print_summary(console, summarise(ReportContext(hostile), hostile_gates), tmp_path / "[red]")
    shown = re.sub(r"\x1b\[[\d;]*m", "", console.file.getvalue())
    assert "[bold red]markup[/]" in shown
    assert "[red]" in shown.splitlines()[-1]
    assert not set(shown) & set("\x1b\u202e")


def test_no_cell_of_any_table_is_a_formula(hostile_folder):
    cells = set()
    for file in hostile_folder.rglob("*.csv"):
        with file.open(encoding="utf-8", newline="") as rows:
            cells |= {cell for row in csv.reader(rows) for cell in row}
    assert f"'{HOSTILE[2]}" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]
