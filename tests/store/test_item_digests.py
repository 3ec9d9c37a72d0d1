"""Stored digests of items are written as JSON by hand, for speed, and must stay those of `digest`."""

import pandas as pd
import pytest

from harness.corpus.corpus import CorpusMetadata, assemble
from harness.corpus.holdout import split_keys
from harness.corpus.scale import Scale
from harness.store.calls import digest
from harness.store.shown import _digests
from harness.store.versions import item_contents


@pytest.mark.parametrize("columns", [[], ["response"], ["prompt", "response"]])
def test_an_items_digests_are_those_of_its_id_and_texts(columns):
    texts = pd.DataFrame({"item": ["1", 'é"', "😀"], "prompt": ["", "a\\b\n", "\x7f"], "response": ["", "], [", "字"]})
    ratings = pd.DataFrame({"item": ["1"], "pool": "p", "rater": "", "label": "sí"})
    corpus = assemble(CorpusMetadata("", Scale("nominal", ("sí", "no")), ("p",)), texts[["item", *columns]], ratings)
    rows = corpus.items[["item", *columns]].to_numpy().tolist()
    assert item_contents(corpus) == {item: digest([["sí", "no"], rest])[:12] for item, *rest in rows}
    assert _digests(corpus) == ([digest(key)[:12] for key in split_keys(corpus)], [digest(row)[:12] for row in rows])
