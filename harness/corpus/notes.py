"""What raters wrote beside their labels."""

import re

from harness.corpus.corpus import Corpus

_NOTE = re.compile("note|comment|reason|rationale|expla|critique|justif|feedback|remark", re.IGNORECASE)
_WHOLE_WORD = re.compile(
    r"(?:^|_)(?:note|comment|reason(?:ing)?|rationale|explanation|critique|justification|feedback|remark)s?(?:_|$)"
)
_NOT_A_RATERS = re.compile(r"(?:^|_)(?:judge|grader|llm|gpt\w*|ai|model|finish|stop|customer|user)(?:_|$)")


def notes_by_item(corpus: Corpus) -> dict[str, dict[str, str]]:
    """Return each item's distinct notes, each with the rater and label, or the column, that it came from.

    Where an item has one rating, or one note for all, the note was read as an attribute of the item. So the items'
    columns are searched too, more strictly.
    """
    notes: dict[str, dict[str, str]] = {}
    for column in note_columns(corpus):
        for item, note in corpus.items[["item", column]].itertuples(index=False):
            if any(map(str.isalpha, note)):
                notes.setdefault(item, {})[note] = f"Column “{column}”"
    for column in corpus.ratings.columns:
        if _NOTE.search(column) and not _is_ours(corpus, column):
            for item, rater, label, note in corpus.ratings[["item", "rater", "label", column]].itertuples(index=False):
                if note:
                    notes.setdefault(item, {}).setdefault(note, f"{rater or 'A rater'} ({label})")
    return notes


def note_columns(corpus: Corpus) -> list[str]:
    """The items' columns that hold raters' notes."""
    named = (column for column in corpus.items.columns if _WHOLE_WORD.search(column))
    return [column for column in named if not (_NOT_A_RATERS.search(column) or _is_ours(corpus, column))]


def _is_ours(corpus: Corpus, column: str) -> bool:
    """Whether the column is the `reason` of a filled-in review.csv, which the harness wrote and no rater did."""
    return column == "reason" and ("worth" in corpus.items or "worth" in corpus.ratings)
