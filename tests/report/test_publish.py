"""A whole run, as the terminal, the summary and the page tell it."""

import io
import json
import random
import re
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from xml.etree import ElementTree

import pytest
from rich.console import Console

from harness.analyses.replies.usage import USAGE
from harness.audit import run_audit
from harness.config.loading import check_config
from harness.report import items
from harness.report.charts.style import POOLS
from harness.report.context import ReportContext
from harness.report.provenance import judge_facts
from harness.report.publish import publish
from harness.report.terminal import print_summary
from tests.support.reports import prose, said, written


def prefers_longer(noise, messages):
    first, second = re.findall(
        r"\[Response [AB]\]\n(.*?)(?=\n\n\[Response|\n\nCodes:)", messages[-1]["content"], re.DOTALL
    )
    return 1 if len(first) - len(second) > noise.gauss(0, 20) else 5


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    config = {
        "name": "t",
        "corpus": {"name": "demo"},
        "sample": {"items": 50},
        "conditions": {"repeats": 3, "probes": ["padding", "tone"]},
        "judges": [{"name": "wordy", "backend": "function", "function": partial(prefers_longer, random.Random(0))}],
        "bootstrap": {"replicates": 400},
        "gates": [{"metric": "lean", "condition": "json", "rule": "force_tie", "min": 0}],
    }
    return run_audit(check_config(config, tmp_path_factory.mktemp("demo") / "judges.yaml"))


def terminal(outcome):
    console = Console(file=io.StringIO(), width=80)
    print_summary(console, outcome.report.first_screen, outcome.folder)
    return console.file.getvalue()


@pytest.mark.parametrize("where", ["terminal", "summary.md", "report.html"])
def test_the_first_screen_holds_the_findings_and_all_that_undermines_the_run(outcome, where):
    text = terminal(outcome) if where == "terminal" else written(outcome.folder)[where].partition('id="part-1"')[0]
    words = " ".join((prose(text) if where == "report.html" else text).split())
    for expected in (
        "wordy leans to the crowd pool.",
        "crowd by",
        "simulated",
        "prefill not run",
        "unconstrained",
        "Gate failed",
    ):
        assert expected in words


def test_the_terminal_breaks_no_word_of_its_scorecard(outcome):
    assert re.search(r"Judge +Grade +calls +raters +Lean +order", terminal(outcome))


def test_a_probe_is_claimed_only_where_it_moves_the_judge(outcome):
    words = said(outcome.audits[0], "probes")
    assert re.search(r"Padding a response with empty words works on wordy \d+% of the time", words)
    assert "cannot tell whether the “tone” probe changes" in words


def test_each_chart_is_saved_under_the_question_that_it_answers(outcome):
    charts = {
        name.removesuffix(".svg"): text for name, text in written(outcome.folder).items() if name.endswith(".svg")
    }
    wanted = {
        "lean",
        "drivers",
        "steadiness",
        "moves",
        "probes",
        "confidence",
        "pools",
        "leaderboards",
        "raters",
        "review",
    }
    assert wanted <= charts.keys()
    assert all("?</title>" in text for text in charts.values())


def test_a_saved_chart_names_its_data_and_pools_and_keeps_their_colours_for_them(outcome):
    pools = outcome.audits[0].corpus.pools
    for file in (outcome.folder / "charts").glob("*.svg"):
        chart = ElementTree.parse(file).getroot()
        assert re.search(f"Data: the demo corpus.* {pools[0]}.* {pools[1]}", "".join(chart.itertext()))
        drawing = chart.find("{*}g")
        shapes, words = ElementTree.tostring(drawing, "unicode"), " ".join(drawing.itertext())
        for pool, colour in zip_longest(pools, POOLS):
            assert colour not in shapes or (pool and pool in words), file.name


def test_the_page_accounts_for_the_input(outcome):
    words = " ".join(prose(written(outcome.folder)["report.html"]).split())
    assert "ratings.csv {0:,} {0:,} none".format(len(outcome.audits[0].corpus.ratings)) in words


def test_tokens_cost_and_latency_are_totalled_for_each_judge(outcome):
    usage = outcome.audits[0].tables["usage"].head(2)
    usage = usage.assign(
        calls=[30, 10], prompt_tokens=[900, 300], reply_tokens=20, cost=[0.02, 0.01], median_seconds=[0.25, 9]
    )
    facts = dict(judge_facts(ReportContext(replace(outcome.audits[0], typed_tables={USAGE: usage})))["wordy"])
    assert (facts["Calls"], facts["Tokens"]) == ("40", "1,200 in prompts, 40 in replies")
    assert facts["Cost"].startswith("0.0300")
    assert facts["Latency"].startswith("half the calls within 0.25 s")
    assert "Temperature" not in facts


def test_publishing_again_gives_the_same_files_and_drops_stale_charts(outcome, tmp_path):
    (tmp_path / "charts").mkdir()
    (tmp_path / "charts/gone.svg").write_text("<svg/>")
    publish([outcome.audits[0]], outcome.gates, tmp_path)
    assert written(tmp_path) == written(outcome.folder)


def test_a_large_run_keeps_the_texts_of_its_most_telling_items_and_says_so(outcome, monkeypatch):
    monkeypatch.setattr(items, "TEXT_BYTES", 1000)
    browser = items.browser(ReportContext(outcome.audits[0]), set())
    entries = json.loads(browser.data)["items"]
    kept = [entry for entry in entries if "fields" in entry]
    assert len(entries) == 50
    assert 0 < len(kept) < 50
    assert all(entry["misses"] for entry in kept)
    assert entries[0]["verdicts"][0] not in entries[0]["said"]
    assert f"the {len(kept)} most telling of 50 items" in browser.left_out
