"""Escapes users' text for terminals and Markdown. HTML is escaped by its templates, and CSV in data_files.py."""

import re
from collections.abc import Sequence

from rich.text import Text

# Control codes can drive a terminal, bidirectional overrides can reorder a figure, and XML holds neither half of a
# surrogate pair nor U+FFFE.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(
    r"""[\\`*\[\]<>|#~&$@]
      | (?<![^\W_])_ | _(?![^\W_])    # within a word, an underscore is not emphasis
      | :(?=\S) | (?<=www)\.          # bare links and emoji
      | ^[-+=]""",
    re.VERBOSE | re.IGNORECASE,
)
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
# Words in such a script, with what joins them inside a name and a whole number that ends one, as in "judge 2". A comma,
# a colon or the end of a sentence stands between two names, and a figure such as "2%" is not part of one.
_RIGHT_TO_LEFT_NAME = re.compile(
    rf"""[{_RIGHT_TO_LEFT}] (?: (?: [ \d_/'"`\u200c\u200d-] | \.(?!\s) )* [{_RIGHT_TO_LEFT}] )*
        (?: [ _-]?\d+ (?![\w%]|[.,]\d) )?""",
    re.VERBOSE,
)
_ISOLATE, _END_ISOLATE = "\u2068", "\u2069"
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")


def printable(text: str) -> str:
    """The text with each control character replaced by �, except line breaks and tabs."""
    return text if text.isprintable() else _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def isolated(text: str) -> str:
    """Isolate each right-to-left name in one of our sentences, so that it cannot reorder the words and figures nearby.

    Do this last, since `printable` removes the marks that it adds.
    """
    return text if text.isascii() else _RIGHT_TO_LEFT_NAME.sub(f"{_ISOLATE}\\g<0>{_END_ISOLATE}", text)


class Quotation(str):
    """A user's own prose, such as a response. It keeps its direction as a whole, so no name in it is isolated."""

    __slots__ = ()


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def terminal_text(text: str, style: str = "") -> Text:
    """Text for `console.print` and table cells, in which no markup, emoji or escape code is interpreted."""
    return Text(isolated(printable(text)), style)


def markdown_text(text: str) -> str:
    """The text as one line of escaped Markdown, fit for a paragraph, a list item or a table cell."""
    return markdown_with_code([one_line(text)])


def markdown_with_code(parts: Sequence[str]) -> str:
    """Escaped Markdown from the parts of one line, which are text and code by turns.

    Nothing can be escaped inside a code span, so code that would end the span or a table's cell is written as text.
    """
    written = (
        f"`{part}`" if place % 2 and not re.search("[`|]", part) else _MARKDOWN.sub(r"\\\g<0>", part)
        for place, part in enumerate(parts)
    )
    return isolated(_LIST_NUMBER.sub(r"\1\\\2", "".join(written)))
