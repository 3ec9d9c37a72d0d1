"""Guess the scale from the labels found, and which of them is the failure."""

import re
from typing import NamedTuple

from harness.corpus.files.table import Column, Table, map_distinct
from harness.corpus.scale import PAIRWISE, Scale
from harness.corpus.tables.labels import NO_VERDICT, likely_label
from harness.init.names import HUMAN_WORDS, LABEL_WORDS, spellings, words
from harness.spelling import label_key

UNDECIDED = "A, tie or B"
BOTH_SIDES = ("response_a", "response_b", "model_a", "model_b")

_WORDED_SCALES = (
    ("strongly disagree", "disagree", "somewhat disagree", "neutral", "somewhat agree", "agree", "strongly agree"),
    ("terrible", "very bad", "very poor", "bad", "poor", "fair", "ok", "average", "good", "very good", "excellent"),
    ("very low", "low", "medium", "high", "very high"),
    ("never", "rarely", "sometimes", "often", "always"),
)
_BAD = re.compile(
    r"fail\w*|incorrect|wrong|bad|poor|un(safe|faithful|grounded|helpful|supported|acceptable)|in(valid|accurate)|"
    r"irrelevant|toxic\w*|harm(ful)?|hallucinat\w*|reject\w*|violat\w*|errors?|spam|flag(ged)?|👎|❌"
)
_GOOD = re.compile(
    r"pass(e[sd])?|correct(ness)?|right|good|ok|safe|faithful|grounded|helpful|supported|accept\w*|valid|accurate|"
    r"relevant|harmless|success\w*|👍|✅"
)
_YES = {"yes", "y", "true", "1"}
_NO = {"no", "n", "false", "0"}
_NEGATIONS = {"no", "not", "non", "free", "without"}
_NEUTRAL_WORDS = LABEL_WORDS | HUMAN_WORDS | {"ground", "final", "overall", "outcome", "annotation", "answer"}

_UNUSED_POINTS = 2
"""How far beyond people's lowest and highest number a judge's may lie, and still be on their scale."""

Keys = dict[str, tuple[object, str]]
"""Keys of the config, each with its value and the reason for it."""


class ScaleGuess(NamedTuple):
    scale: Scale
    keys: Keys


def guess_scale(table: Table, cells: Column) -> ScaleGuess:
    """Guess the scale from a column of labels, with the keys of the config that map the labels to it."""
    models = {label_key(name) for side in PAIRWISE.models if side in table for name in table[side].unique()}
    found = [label for label in spellings(cells) if label_key(label) not in models or label.isdigit()]
    variants = _variants(found)
    found = [label for label in found if label not in variants]
    paired = any(side in table for side in (*BOTH_SIDES, "conversation_a"))
    labels = [label for label in found if label_key(label) not in NO_VERDICT and not _is_inapplicable(label)]
    meanings = {label: pair_meaning(label, table) for label in labels}
    mapping: dict[str, str | None] = {label: None for label in found if label not in labels}
    keys: Keys = {}
    scale = PAIRWISE
    if (paired or {"A", "B"} <= set(meanings.values())) and all(meanings.values()):
        keys["scale"] = ("pairwise", "the labels choose between two responses")
        mapping |= {label: ours for label, ours in meanings.items() if label_key(label) != label_key(ours or "")}
    elif paired:
        keys["scale"] = ("pairwise", "the items have two sides")
        # Whether 1 or 2 means B differs from file to file, and a wrong guess would turn every finding round.
        if {"1", "5"} <= set(map(label_key, labels)) <= set("12345"):
            keys["codes"] = ("five_point", "1 is A clearly better, 3 a tie, 5 B clearly better")
        else:
            mapping |= {label: ours or UNDECIDED for label, ours in meanings.items()}
    elif len(labels) == 2 and {polarity(label) for label in labels} == {True, False}:
        scale = Scale("nominal", tuple(sorted(labels, key=lambda label: not polarity(label))))
        # A third value, such as `None`, may be an answer.
        if kept := [label for label in mapping if label_key(label) == "none"]:
            scale = Scale("nominal", tuple(label for label in found if not _is_inapplicable(label)))
            mapping = {k: v for k, v in mapping.items() if k not in kept}
        keys["scale"] = ({"nominal": scale.labels}, "the labels found")
    elif ordered := _in_order(labels):
        scale = Scale("ordinal", tuple(ordered))
        keys["scale"] = ({"ordinal": ordered}, "the labels found, lowest first")
    else:
        mapping = {label: None for label in mapping if _is_inapplicable(label) and len(labels) > 1}
        found = [label for label in found if label not in mapping]
        scale = Scale("nominal", tuple(found))
        keys["scale"] = ({"nominal": found}, "the labels found; but `ordinal` if ordered, `pairwise` for A or B")
    mapping |= {variant: mapping.get(label, label) for variant, label in variants.items()}
    if inapplicable := [label for label, ours in mapping.items() if ours is None and _is_inapplicable(label)]:
        keys["not_applicable"] = (inapplicable, "the question does not apply; if raters could not tell, map it to null")
        mapping = {label: ours for label, ours in mapping.items() if label not in inapplicable}
    if mapping:
        advice = f"replace each '{UNDECIDED}'" if UNDECIDED in mapping.values() else "what each of your labels means"
        keys["labels"] = (mapping, f"{advice}; null is no verdict")
    return ScaleGuess(scale, keys)


def lie_on_scale(verdicts: set[str], labels: set[str]) -> bool:
    """Whether a judge's whole numbers are near enough to people's to be points of the same scale."""
    points = list(map(int, labels))
    return all(min(points) - _UNUSED_POINTS <= int(value) <= max(points) + _UNUSED_POINTS for value in verdicts)


def _is_inapplicable(label: str) -> bool:
    return label_key(label).replace("_", " ") in ("n/a", "n.a.", "not applicable", "does not apply")


def _variants(labels: list[str]) -> dict[str, str]:
    """A mapping from decorated labels, such as `pass.` and `**pass**`, to the plain `pass` that was found too."""
    plain = {label_key(label): label for label in labels}
    bare = {label: plain.get(label_key(label.strip("*_`'\"!. "))) for label in labels}
    return {label: other for label, other in bare.items() if other and other != label and label[0] != "."}


def pair_meaning(label: str, table: Table) -> str | None:
    """Which of A, tie and B a label probably means, or None."""
    sides = {label_key(table.header(side)): side[-1].upper() for side in BOTH_SIDES if side in table}
    return sides.get(label_key(label)) or likely_label(label, PAIRWISE)


def polarity(label: str) -> bool | None:
    """True for a label such as `pass` or `yes`, False for its opposite, and None for any other."""
    key = label_key(label)
    negated = re.sub(r"^no[nt]?[ _-]+", "", key)
    if key in _YES or key in _NO:
        return key in _YES
    is_negated = negated != key
    if _GOOD.fullmatch(negated):
        return not is_negated
    if _BAD.fullmatch(negated):
        return is_negated
    return None


def says_yes_or_no(label: str) -> bool:
    return label_key(label) in _YES | _NO


def header_polarity(header: str) -> bool | None:
    """Whether yes is the good answer in this column: it is under `is_correct` and `no_errors`, but not `is_toxic`."""
    found = words(header)
    good, bad = any(map(_GOOD.fullmatch, found)), any(map(_BAD.fullmatch, found))
    if good == bad:
        return None
    return not good if found & _NEGATIONS else good


def is_neutral(header: str) -> bool:
    """Whether a column's name, such as `human_label`, says nothing of what was asked."""
    return words(header) <= _NEUTRAL_WORDS


def guess_failure(scale: Scale, cells: Column, header: str) -> tuple[str, str] | None:
    """The label that matters to catch, and the reason. None where neither the labels nor the header say which."""
    if scale.paired or (scale.kind == "ordinal" and len(scale.labels) > 2):
        return None
    yes, no = ([label for label in scale.labels if label_key(label) in side] for side in (_YES, _NO))
    if bad := [label for label in scale.labels if polarity(label) is False and label not in no]:
        return bad[0], "the label that matters to catch"
    if not (yes and no):
        return None
    if (yes_is_good := header_polarity(header)) is not None:
        return no[0] if yes_is_good else yes[0], "the label that matters to catch, going by the column's name"
    counts = map_distinct(cells, label_key).value_counts()
    if is_neutral(header) and counts.get(label_key(no[0]), 0) < counts.get(label_key(yes[0]), 0):
        return no[0], "the label that matters to catch, since it is the negative one and the rarer"
    return None


def _in_order(labels: list[str]) -> list[str]:
    keys = {label_key(label): label for label in labels}
    if all(re.fullmatch(r"-?\d{1,9}(\.\d+)?", key) for key in keys):
        numbers = sorted(keys, key=float)
        # A point of the scale that nobody used is still on it.
        if len(keys) > 1 and "." not in "".join(keys) and int(numbers[-1]) - int(numbers[0]) <= 100:
            return [str(number) for number in range(int(numbers[0]), int(numbers[-1]) + 1)]
        return numbers
    scale = next((scale for scale in _WORDED_SCALES if keys.keys() <= set(scale)), ())
    return [keys[word] for word in scale if word in keys]
