"""Results in memory, for the tests of what a reader sees."""

import re
from dataclasses import replace

import numpy as np

from harness.analyses.results import analyse
from harness.audit import rebuild_audit
from harness.corpus.corpus import assemble
from harness.report.contents import build_report
from harness.report.context import ReportContext
from harness.report.redaction import redact
from harness.report.summary import summarise
from tests.support.studies import snapshot_of, verdict_rows
from tests.support.world import World, judge_codes

HOSTILE = (
    "</script><script>window.pwned=1</script><img src=x onerror=window.pwned=1>",
    "[click](javascript:window.pwned=1) | **loud** `code` <b>tag</b> $x^2$ &amp;",
    "=cmd|' /C calc'!A0 [bold red]markup[/] \x1b[2J\u202e {{ 7*7 }} <!--",
)


def results_of(corpus, *verdicts, **settings):
    return analyse(*snapshot_of(corpus, *verdicts, **{"bootstrap": {"replicates": 200}, **settings}))


def said(results, subsection=None):
    """Every finding as one text, or those in one subsection."""
    subsections = (one for _, subsections in summarise(ReportContext(results), ()).sections for one in subsections)
    found = (finding for one in subsections if subsection in (None, str(one.name)) for finding in one.claims)
    return " ".join(" ".join((each.text, *each.more)) for each in found)


def report_on_criteria(**criteria):
    """The report of a run that has these results as its criteria."""
    audits = [replace(one, manifest=replace(one.manifest, criterion=name)) for name, one in criteria.items()]
    return build_report(audits, ())


def find(results):
    """The first screen's findings."""
    return summarise(ReportContext(results), ()).findings


def written(folder):
    """What is made to be passed on, by file name."""
    files = (folder / "report.html", folder / "summary.md", *(folder / "charts").glob("*.svg"))
    return {file.name: file.read_text(encoding="utf-8") for file in files}


def prose(html):
    """The page's words, without its scripts, styles and tags."""
    return re.sub(r"<(script|style)\b.*?</\1>|<[^>]+>", " ", html, flags=re.DOTALL)


def hostile_results(**settings):
    """Two formats of one judge, where every name and text that a user supplies is hostile. Texts and replies hold
    the word "secret", and rater ids "whoami". The busiest rater always says A."""
    rng, (script, markdown, terminal) = np.random.default_rng(0), HOSTILE
    corpus, truth = World(items=120, cluster_size=2, raters=6, pool_effects=(1.5, -0.5), rater_effect_sd=0.1).draw(rng)
    pools, items, ratings = {"crowd": script, "expert": terminal}, corpus.items, corpus.ratings
    corpus = assemble(
        replace(corpus.metadata, title=markdown, pools=tuple(pools.values()), question=script, warnings=(terminal,)),
        items.assign(
            prompt=[f"secret{row // 2} {script}" for row in range(len(items))],
            response_a="secret " + markdown,
            response_b="secret " + terminal,
            model_a=items["model_a"] + script,
            model_b=items["model_b"] + script,
            **{script: np.where(np.arange(len(items)) % 2, markdown, terminal)},
        ).astype("str"),
        ratings.assign(
            pool=ratings["pool"].map(pools).astype("str"),
            rater="whoami" + ratings["rater"] + script,
            label=ratings["label"].mask(ratings["rater"] == ratings["rater"].mode()[0], "A"),
        ),
    )
    verdicts = [
        verdict_rows(corpus, judge_codes(rng, truth, slot_bias=0.4), markdown, name).assign(reply="secret" + script)
        for name in ("json", script)
    ]
    return results_of(corpus, *verdicts, **settings)


def shared_slices(folder):
    """The slices that a shared report of this run would name, if it had something to say of them."""
    audits, _ = redact(rebuild_audit(folder).audits)
    return {str(row.slice) for results in audits for row in results.rows}
