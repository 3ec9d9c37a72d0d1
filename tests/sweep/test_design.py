import pytest

from harness.sweep.design import design_run
from tests.support.files import Folder, refused


def primary(path, **keys):
    folder = Folder(path)
    folder.write("r.csv", "item,pool,label\n1,crowd,pass\n1,expert,fail\n1,staff,fail\n")
    design = design_run(folder.config({"ratings": "r.csv", "scale": {"nominal": ["pass", "fail"]}}, primary=keys))
    found = design.config.primary
    return found.pool_among(design.corpus.pools), found.failure, found.allowance


def test_the_primary_pool_and_failure_are_spelt_as_the_corpus_has_them(tmp_path):
    assert primary(tmp_path) == ("expert", None, 0.1)
    assert primary(tmp_path, pool="Crowd", failure="FAIL", allowance=0.2) == ("crowd", "fail", 0.2)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"failure": "failed"}, ["primary.failure", "not on the scale", "Did you mean 'fail'?"]),
        ({"pool": "lab"}, ["primary.pool", "crowd, expert, staff"]),
        ({"allowance": 10}, ["primary.allowance", "below 1"]),
    ],
)
def test_a_primary_key_that_does_not_fit_is_refused(tmp_path, keys, words):
    with refused(*words):
        primary(tmp_path, **keys)
