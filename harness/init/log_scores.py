"""Guess which of an evaluation tool's scores to audit, on which scales, and how to read each judge's values."""

import re
from dataclasses import dataclass, field

import pandas as pd

from harness import limits
from harness.corpus.corpus import OVERRIDES
from harness.corpus.files.table import Column, Table, map_distinct
from harness.corpus.scale import Scale
from harness.corpus.tables.labels import NO_VERDICT
from harness.init import names
from harness.init.labels import guess_failure, guess_scale, lie_on_scale
from harness.init.verdicts import JudgeKeys, judges_in
from harness.spelling import column_key, label_key

_PASS_OR_FAIL = pd.Series(["pass", "fail"], dtype="str")
_INSPECT_GRADES = {"C", "P", "I", "N"}


@dataclass
class ScoreGuess:
    """How to audit the scores of one name."""

    keys: dict[str, object]
    """The criterion's keys in the config."""
    judges: dict[str, JudgeKeys]
    """The keys that read each judge's values."""
    not_applicable: list[str] = field(default_factory=list)
    rated_as: str = ""
    """The name of people's score, where it is not the judge's."""


def by_name(table: Table) -> dict[str, pd.DataFrame]:
    """The rows that have a value, for each score's name. Names that differ only in case or spacing are one."""
    rows = table.frame[table["label"] != ""]
    groups = rows.groupby(map_distinct(rows["criterion"], column_key).to_numpy(), sort=False)
    return {group["criterion"].iloc[0].strip(): group for key, group in groups if key}


def guess_scores(ratings: Table, verdicts: Table) -> tuple[dict[str, ScoreGuess], bool]:
    """The scores to audit, and whether people gave them. If they gave none of the judges', it is all the judges'."""
    rated = {column_key(name): rows for name, rows in by_name(ratings).items()}
    judged = by_name(verdicts)
    shared = {
        name: guess
        for name, rows in judged.items()
        if column_key(name) in rated and (guess := _guess(name, rated[column_key(name)]["label"], rows))
    }
    shared = shared or _overridden_score(rated, judged)
    found = shared or {name: guess for name, rows in judged.items() if (guess := _guess_unrated(name, rows))}
    return dict(list(found.items())[: limits.CRITERIA]), bool(shared)


def _overridden_score(rated: dict[str, pd.DataFrame], judged: dict[str, pd.DataFrame]) -> dict[str, ScoreGuess]:
    """The judge's score that people overrode under another name, as with a thumb, if only one has their labels."""
    pairs = [
        (name, labels, rows)
        for labels in rated.values()
        if OVERRIDES in labels and (labels[OVERRIDES] == "true").all()
        for name, rows in judged.items()
        if names.keys(labels["label"]) | names.keys(rows["label"]) == {"true", "false"}
    ]
    if len(pairs) != 1:
        return {}
    name, labels, rows = pairs[0]
    if (guess := _guess(name, labels["label"], rows)) is None:
        return {}
    guess.rated_as = labels["criterion"].iloc[0]
    return {name: guess}


def _guess_unrated(name: str, rows: pd.DataFrame) -> ScoreGuess | None:
    """The guess for a score that only judges gave. For a score with fractions, people will say pass or fail."""
    values = names.keys(rows["label"])
    whole = all(re.fullmatch(r"-?\d+", value) for value in values)
    if _are_numbers(values) and not (whole and names.has_few_values(rows["label"])):
        return _guess(name, _PASS_OR_FAIL, rows)
    return _guess(name, rows["label"], rows)


def _guess(name: str, labels: Column, rows: pd.DataFrame) -> ScoreGuess | None:
    """The guess for people's labels and the judges' rows of one name, or None if they cannot be put on one scale."""
    of_judge = {str(judge): group["label"] for judge, group in rows.groupby("judge", sort=False)}
    alike = [judge for judge, cells in of_judge.items() if _share_a_scale(labels, cells)]
    cells = pd.concat([labels, *(of_judge[judge] for judge in alike)])
    if names.keys(cells) in ({"true"}, {"false"}):
        cells = pd.concat([cells, pd.Series(["true", "false"], dtype="str")])
    if not names.has_few_values(cells):
        return None
    scale, found = guess_scale(Table("", pd.DataFrame()), cells)
    if len(scale.labels) < 2 or scale.paired:
        return None
    keys = {key: value for key, (value, _) in found.items()}
    inapplicable = keys.pop("not_applicable", [])
    mapped = keys.get("labels", {})
    assert isinstance(inapplicable, list) and isinstance(mapped, dict)
    mapped = mapped | dict.fromkeys(inapplicable)
    if failure := guess_failure(scale, labels, name):
        keys["failure"] = failure[0]
    elif "I" in scale.labels and set(scale.labels) <= _INSPECT_GRADES:
        keys["failure"] = "I"
    judges: dict[str, JudgeKeys] = {}
    for judge, values in of_judge.items():
        if judge in alike:
            own = {theirs: ours for theirs, ours in mapped.items() if label_key(theirs) in names.keys(values)}
            judges[judge] = {"labels": own} if own else {}
        elif judge_keys := _other_scale(name, values, scale):
            judges[judge] = judge_keys
    return ScoreGuess(keys, judges, inapplicable) if judges else None


def _are_numbers(values: set[str]) -> bool:
    return all(re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", value) for value in values)


def _share_a_scale(labels: Column, verdicts: Column) -> bool:
    """Whether a judge's values are people's labels, perhaps with some that no person happened to give."""
    ours = names.keys(labels) - NO_VERDICT
    theirs = names.keys(verdicts) - NO_VERDICT
    if theirs <= ours or ours | theirs in ({"true", "false"}, {"yes", "no"}, {"pass", "fail"}, {"0", "1"}):
        return True
    if not _are_numbers(ours | theirs):
        return bool(ours & theirs) or ours | theirs <= set(map(label_key, _INSPECT_GRADES))
    if not ours or ours <= {"0", "1"} or not all(map(str.isdecimal, ours | theirs)) or theirs == {"0", "1"}:
        return False
    return lie_on_scale(theirs, ours)


def _other_scale(name: str, values: Column, scale: Scale) -> JudgeKeys | None:
    """The keys that read a judge's values as other words for two labels, or as scores of its own; or None."""
    found = names.keys(values) - NO_VERDICT
    if _are_numbers(found) and not (found <= {"0", "1"} and len(scale.labels) == 2):
        return {"scores": True} if scale.kind == "ordinal" or len(scale.labels) == 2 else None
    table = Table("", pd.DataFrame({"value": values}), {"value": name})
    keys = next(judges_in(table, ["value"], scale, name), {})
    return {"labels": keys["labels"]} if "labels" in keys else None
