"""The report's glossary holds what its page uses, in the words of the manual's."""

import html
import re

import harness
from harness.report.glossary import TERMS, glossary_of
from tests.support.manual import DOCS, read
from tests.support.projects import ratings_table, write_project


def names(*fragments):
    return [term.name for term in glossary_of(fragments, {}).terms]


def test_a_term_is_found_by_its_words_and_phrases_in_any_case():
    found = names("<p>Kappas in SINGLE CALLS</p>", "<p>a true positive rate</p>")
    assert {"Call", "Kappa", "Recall", "Single call"} <= set(found) and "Alpha" not in found


def test_the_words_of_a_grade_are_explained_and_so_are_those_of_the_explanations():
    found = names("<p>Its grade: it clears 9 items. Of its flags, 1 is false.</p>")
    assert {"Grade", "Clear", "Flag", "Triage", "Skill", "Kappa"} <= set(found)
    assert "Probe" in names("<p>under one condition</p>")
    assert "Corrected score" in names("<p>by prediction-powered inference</p>")


def test_a_term_that_the_first_screen_defines_is_not_defined_again():
    assert "Points" in names("<p>5 points</p>")
    assert "Points" not in names('<dt class="term">Points</dt>', "<p>5 points</p>")


def test_a_term_is_found_by_the_reports_other_words_for_it():
    assert {"Alpha", "Claim"} <= set(names("<th>Krippendorff's α</th>", "<p>These data cannot tell.</p>"))


def test_markup_scripts_and_parts_of_words_use_no_term():
    assert names('<p class="pool">Cleanly</p><script type="application/json">"a kappa"</script><p>recalled</p>') == []


def test_only_metrics_that_the_page_names_are_explained():
    metrics = {"order_change": "One.", "lean_floor": "Two.", "score": "Three."}
    assert glossary_of(["<li>The order_change of its score</li>"], metrics).metrics == {"order_change": "One."}


def test_each_term_is_defined_once():
    assert len({term.name.lower() for term in TERMS}) == len(TERMS)


def test_the_report_and_the_manual_give_the_same_definitions(tmp_path):
    one_rater = ratings_table().query("pool == 'expert'").drop_duplicates("item")
    gates = [{"metric": "order_change", "max": 0.5}]
    config = write_project(tmp_path, one_rater, judges=[{"name": "longer", "backend": "baseline"}], gates=gates)
    section = read(harness.run(config).folder / "report.html").partition('<section id="glossary">')[2]
    entries = re.findall(r"<dt>(.*?)</dt><dd>(.*?)</dd>", re.sub("</?code>", "`", section), re.S)
    defined = {html.unescape(name): html.unescape(meaning).strip() for name, meaning in entries}
    manual = read(DOCS / "glossary.md")
    for name, meaning in defined.items():
        assert f"### {name}\n\n{meaning}\n" in manual or f"| {name} | {meaning} |" in manual
    assert {"Baseline", "Interval", "`order_change`"} <= defined.keys()
    assert not {"Points", "Held-out items", "Inclusion probability", "`pool_gap`"} & defined.keys()
    assert "per_rater" not in section
