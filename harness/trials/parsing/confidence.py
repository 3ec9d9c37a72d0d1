"""Parses the confidence that a judge states beside its verdict: a number on any scale, or a word such as `high`."""

import math

from harness.spelling import column_key
from harness.trials.parsing import answer_in
from harness.trials.parsing.fields import read_field, steps_of
from harness.trials.parsing.numbers import score_of

CONFIDENCE = "confidence"
"""The name of a recorded table's column, and of the key in a JSON reply.

The trials and the verdicts of a run have a column of this name, as text, only where a recorded table had one.
"""
WORDS = ("very low", "low", "medium", "high", "very high")
"""They count from 1."""
_RANKS = {column_key(word): rank for rank, word in enumerate(WORDS, 1)} | dict.fromkeys(("med", "mid", "moderate"), 3)


def word_rank(text: str) -> float:
    """The rank of one of the `WORDS`, however it is spelt. NaN for any other text."""
    return _RANKS.get(column_key(text), math.nan) if text[:1].isalpha() else math.nan


def number_in(text: str) -> float:
    """The number that a text is, with `80%` and `8/10` as 0.8. NaN for any other text."""
    number, out_of = score_of(text)
    if number is None:
        return math.nan
    return round(number / out_of, 12) if out_of else number


def confidence_in_reply(reply: str, field: str) -> str:
    """The value of the key `confidence` in a JSON reply: beside the verdict at `field`, or else at the top. Or ""."""
    answer = answer_in(reply) or ""
    beside = read_field(answer, CONFIDENCE, [*steps_of(field)[:-1], CONFIDENCE]).text
    return beside or read_field(answer, CONFIDENCE, [CONFIDENCE]).text
