"""Terms, as a reader would say them."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.analyses.keys import Slice
from harness.report.context import ReportContext

_FIGURE = re.compile(r"(?<!\S)[\d,.]+%?(?![\w-])")


class RuleWords(NamedTuple):
    """How the report names and explains a rule for aggregating ratings."""

    name: str
    manner: str
    """A phrase that can follow a verb, such as "by majority vote"."""
    meaning: str


RULES = {
    "per_rater": RuleWords(
        "every rating", "counting every rating", "Each rating counts on its own, with no majority taken."
    ),
    "force_tie": RuleWords(
        "majority vote", "by majority vote", "A pool's label is its commonest one; an evenly split pool says “tie”."
    ),
    "plurality": RuleWords(
        "majority vote", "by majority vote", "A pool's label is its commonest one; evenly split items are left out."
    ),
    "unanimous": RuleWords(
        "unanimous items", "on unanimous items alone", "Only items on which each pool is of one mind count."
    ),
    "a_tie_b": RuleWords(
        "splits to A, then tie",
        "when split votes go to A, then tie",
        "A majority vote in which an even split goes to A if it can, and then to a tie.",
    ),
    "a_b_tie": RuleWords(
        "splits to A, then B",
        "when split votes go to A, then B",
        "A majority vote in which an even split goes to A if it can, and then to B.",
    ),
    "b_tie_a": RuleWords(
        "splits to B, then tie",
        "when split votes go to B, then tie",
        "A majority vote in which an even split goes to B if it can, and then to a tie.",
    ),
    "dawid_skene": RuleWords(
        "weighted vote",
        "when votes are weighted by each rater's reliability",
        "A vote that allows for each rater's habits and reliability, by Dawid and Skene's method.",
    ),
}


def count(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def listed(words: Sequence[str], most: int = 6) -> str:
    """Join words as "a, b and c". Beyond `most`, the rest are counted."""
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def sentence(text: str) -> str:
    """Make a sentence of a note in the results. Notes start with one of our own words, so it is safe to capitalise."""
    return f"{text[:1].upper()}{text[1:].rstrip('.')}." if text else ""


def joined(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def across_criteria(warnings: Mapping[str, Sequence[str]]) -> Iterator[str]:
    """Merge the criteria's warnings. One that several have, with the same or other figures, is given once."""
    alike: dict[tuple[str, int], dict[str, str]] = {}
    for name, texts in warnings.items():
        seen = Counter[str]()
        for text in texts:
            seen[shape := _FIGURE.sub("", text)] += 1
            alike.setdefault((shape, seen[shape]), {})[name] = text
    for texts_by_name in alike.values():
        (name, text), *others = texts_by_name.items()
        if any(other != text for _, other in others):
            yield f"{name}: {text} Likewise on {listed([name for name, _ in others])}."
        else:
            yield text if len(texts_by_name) == len(warnings) else f"{listed(list(texts_by_name))}: {text}"


def corpus_name(context: ReportContext) -> str:
    """Return the corpus's title as it stands in the middle of a sentence."""
    return re.sub("^The ", "the ", context.corpus.metadata.title)


def people(context: ReportContext, pool: str) -> str:
    """Return "the X pool", or just "people" if there is only one pool."""
    return f"the {pool} pool" if context.pairs else "people"


def raters_of(context: ReportContext, pool: object) -> str:
    """Return "X raters", or just "raters" if there is only one pool."""
    return f"{pool} raters" if context.pairs else "raters"


def ratings_of(context: ReportContext, pool: object) -> str:
    """Return "the X pool's ratings", or just "the ratings" if there is only one pool."""
    return f"the {pool} pool's ratings" if context.pairs else "the ratings"


def manner(context: ReportContext, rule: str) -> str:
    """Say how ratings became labels, after a comma, or return "" where no item has two and all rules are the same."""
    return f", {RULES[rule].manner}" if any(one.overlaps for one in context.corpus.by_pool.values()) else ""


def format_or_prompt(context: ReportContext, judge: object, condition: object) -> str:
    """Return the user's word for a condition: "prompt" if it has its own template, and otherwise "format"."""
    own = next(one for one in context.records[str(judge)].conditions if one.name == condition)
    return "prompt" if own.template else "format"


def condition_name(context: ReportContext, judge: object, condition: object) -> str:
    return f"the “{condition}” {format_or_prompt(context, judge, condition)}"


def formats_or_prompts(context: ReportContext) -> str:
    """Return the word for whatever conditions this run compares: "format", "prompt", or "format or prompt"."""
    others = ((judge, name) for judge in context.real_judges for name in context.formats(judge)[1:])
    return " or ".join(sorted({format_or_prompt(context, *other) for other in others})) or "format"


def item_noun(context: ReportContext) -> str:
    return "pair" if context.from_rankings else "item"


def slice_name(part: Slice) -> str:
    return " & ".join(f"{name}{'=' if place else ': '}{value}" for place, (name, value) in enumerate(part))


def judge_label(context: ReportContext, judge: str) -> str:
    return f"{judge} (baseline)" if context.is_baseline(judge) else judge


def judge_subject(context: ReportContext, judge: str) -> str:
    """Name a judge at the start of a sentence."""
    return f"The baseline “{judge}”" if context.is_baseline(judge) else judge


def swapping(context: ReportContext) -> str:
    """Say what a change of order means on this scale, as a clause."""
    return "the two responses change places" if context.scale.paired else "the options are listed in reverse"


def pairs_from_rankings(context: ReportContext) -> str:
    """Say how many prompts the pairs come from, if they were made from rankings, and otherwise return ""."""
    if not context.from_rankings:
        return ""
    prompts = count(len(set(context.corpus.clusters.tolist())), "independent prompt")
    return f"The pairs are made from the rankings of {prompts}, and each pair is called an item below."
