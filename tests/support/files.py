"""Files written to a folder, and what the harness reads from them."""

import json
from contextlib import contextmanager

import pandas as pd
import pytest

from harness.config.loading import check_config
from harness.corpus.load import load_corpus
from harness.errors import InputError
from harness.judges import recorded
from harness.trials.exchange import Reply

FIVE = {"ordinal": [1, 2, 3, 4, 5]}


class Folder:
    def __init__(self, path):
        self.path = path

    def write(self, name, content):
        """Bytes or text as they are; anything else as JSON, or JSON Lines if the name says so."""
        if not isinstance(content, str | bytes):
            content = "\n".join(map(json.dumps, content)) if name.endswith(".jsonl") else json.dumps(content)
        (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def config(self, corpus, **keys):
        return check_config({"name": "t", "corpus": corpus, **keys}, self.path / "judges.yaml")

    def load(self, pools=None, **corpus):
        return load_corpus(self.config(corpus, pools=pools))

    def csv(self, text, **corpus):
        """The corpus whose ratings are this text."""
        return self.load(ratings=self.write("ratings.csv", text), **corpus)

    def judge(self, corpus, path=None, **settings):
        judge = {"name": "j", "backend": "recorded", "path": path, **settings}
        config = self.config(corpus, judges=[judge])
        return recorded.build(config.judges[0], config, load_corpus(config))


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def rows(frame, *columns):
    return [tuple(row) for row in frame[list(columns)].to_numpy().tolist()]


def votes(corpus):
    return rows(corpus.ratings, "item", "pool", "rater", "label")


def codes(given):
    """Each trial's code as shown, from 1, by item and order; None where it is unusable."""
    found = {}
    for item, order, code, reply in rows(given.rows, "item", "order", "code", "reply"):
        code = given.parser.parse(Reply(reply)).code if code is pd.NA else code
        found[item, order] = None if code is None else code + 1
    return found


def assert_same_corpus(found, expected):
    assert found.pools == expected.pools
    pd.testing.assert_frame_equal(found.items, expected.items, check_like=True)
    pd.testing.assert_frame_equal(found.ratings, expected.ratings, check_like=True)


@contextmanager
def refused(*words):
    """An `InputError` whose message has each of the words."""
    with pytest.raises(InputError) as caught:
        yield caught
    for word in words:
        assert word in str(caught.value)
