"""Two raters label the early weeks, one of whom is re-checked, and one rater labels the weeks from the baseline on."""

import numpy as np
import pytest

from harness.analyses.correction import corrected
from harness.analyses.periods import alarms
from harness.analyses.review.evidence import evidence_for
from harness.analyses.study import Study
from harness.report.context import ReportContext
from harness.report.topics.correction import subsections
from tests.support import rechecks

ALL = {"by": "release", "primary": {"failure": "fail", "max_error": 0.2}}
LATER = ALL | {"baseline_from": "2026-W05"}


@pytest.fixture(scope="module")
def world():
    """The items, and their corpus before and after the re-check."""
    number = np.arange(800)
    table = rechecks.SharedErrors(slips=0.1).items(800).assign(release=[f"2026-W0{1 + n // 100}" for n in number])
    labelled = table.assign(rater=np.where((number < 400) & (number % 2 == 0), "ben", "ana"))
    corpus = rechecks.corpus_of(table, labelled)
    return table, corpus, rechecks.rechecked(corpus, rechecks.settled_sheet(corpus, table, 60, rater="ben", **ALL))


def evidence(corpus, table, settings):
    study = Study(*rechecks.study_of(corpus, table, **settings))
    return evidence_for(study, next(iter(study.primary.values())), "people"), study.rated.selections["people"]


def test_a_recheck_of_earlier_periods_leaves_the_evidence_for_a_threshold_as_it_was(world):
    table, before, after = world
    (plain, _), (later, selection) = (evidence(one, table, LATER) for one in (before, after))
    assert later.tested.weight == pytest.approx(plain.tested.weight) and later.notes == plain.notes == ()
    assert later.tested.unseen_weight == 0 and selection.second_phase.settled_share == 0
    whole, of_all = evidence(after, table, ALL)
    assert of_all.is_rechecked and not selection.is_rechecked
    assert whole.tested.unseen_weight > 2 and "not re-checked" in whole.notes[0]


@pytest.mark.parametrize("settings", [ALL, LATER])
def test_the_true_score_speaks_of_the_recheck_and_the_raters_of_its_own_periods(world, settings):
    table, _, corpus = world
    (subsection,) = subsections(ReportContext(rechecks.analysed(corpus, table, [corrected, alarms], **settings)))
    said = subsection.claims[0].detail
    assert ("It uses the settled labels of a re-check" in said) == (settings is ALL)
    assert ("One rater gave all these labels, so the interval is for that rater alone." in said) == (settings is LATER)
