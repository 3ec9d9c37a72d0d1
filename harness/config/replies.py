"""The keys that say how to parse a judge's raw replies, which formats and recorded judges share."""

import math
import re
from typing import Annotated, Self

import regex
from pydantic import AfterValidator, Field, model_validator

from harness import limits
from harness.config.section import Section, Text

_ATOM = r"(?:\\.|\[[^\]]*\]|[^\\\[()|])"
_NESTED_REPEAT = re.compile(rf"\((?:\?:)?{_ATOM}[+*](?:{_ATOM}[?*])*\)[+*](?!\+)")
_EXAMPLE = r"as in 'Score:\s*(\d+)'"


def _check_path(path: str) -> str:
    if not re.fullmatch(r"[^.*]+(\.[^.*]+)*", path.removeprefix("$.").removeprefix(".")) or path.count(".") > 20:
        raise ValueError(f"'{path}' is not a path. Join the keys with full stops, as in result.verdict")
    return path


def _check_pattern(pattern: str) -> str:
    # The library writes a counted repeat out when it compiles.
    if math.prod(max(int(count), 1) for count in re.findall(r"\{(\d{1,20})", pattern)) > limits.PATTERN_REPEATS:
        raise ValueError(f"its counted repeats multiply to more than {limits.PATTERN_REPEATS:,}. Use + or * instead")
    try:
        compiled = regex.compile(pattern)
    except (regex.error, RecursionError, ValueError, KeyError, OverflowError) as error:
        fix = f"Put a backslash before a bracket that is meant literally, and the whole in single quotes, {_EXAMPLE}"
        raise ValueError(f"this is not a regular expression: {error}. {fix}") from None
    if compiled.groups != 1:
        fix = f"Put one pair of brackets around the verdict, {_EXAMPLE}, and write any others as (?:…)"
        raise ValueError(f"it has {compiled.groups} groups, and needs one. {fix}")
    if _NESTED_REPEAT.search(pattern) or _backtracks_catastrophically(compiled):
        raise ValueError("it repeats a part that can match in many ways, and could run without end. Simplify that part")
    return pattern


def _backtracks_catastrophically(pattern: regex.Pattern[str]) -> bool:
    """Whether a pattern backtracks catastrophically on short runs of one character.

    This shows the fault before any call is paid for.
    """
    try:
        for character in sorted({*pattern.pattern, *"a1 "}):
            pattern.search(character * 60 + "\0", timeout=limits.PATTERN_SECONDS)
    except TimeoutError:
        return True
    return False


class ReplyOptions(Section):
    verdicts: dict[Text, Text] | None = None
    """Maps each marker that a reply may hold to its label, as in `{"[[A]]": A}`. The last marker in a reply counts.
    With `field` or `pattern`, it maps what they find."""
    field: Annotated[Text, AfterValidator(_check_path)] | None = None
    """The path of the verdict in the reply's JSON, such as `result.verdict`."""
    pattern: Annotated[str, Field(max_length=2000), AfterValidator(_check_pattern)] | None = None
    """A regular expression whose one group holds the verdict. The last match counts."""
    scores: bool = False
    """The judge answers with a number on a scale of its own, higher for better."""
    negate_scores: bool = False
    """Lower scores are better, as for a probability of harm. Scores and thresholds are then reported negated."""
    score_range: tuple[float, float] | None = None
    """The lowest and highest real score, such as `[1, 10]`. Any other number, such as an error code, is unusable."""

    @property
    def extracts(self) -> bool:
        """Whether `field` or `pattern` extracts one part of a reply as its answer."""
        return bool(self.field or self.pattern)

    @model_validator(mode="after")
    def _picks_one_way(self) -> Self:
        if self.field and self.pattern:
            raise ValueError("`field` and `pattern` each say where the verdict stands. Keep one")
        if self.scores and self.verdicts:
            raise ValueError("a score is a number, which `verdicts` cannot map. Find it with `field` or `pattern`")
        if self.score_range and not self.score_range[0] < self.score_range[1]:
            raise ValueError("`score_range` gives the lowest score and then the highest, as in [1, 10]")
        return self
