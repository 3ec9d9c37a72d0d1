"""A judge's edits in words: what the last one changed, how the prompts differ, and what tuning does to the figures."""

from collections.abc import Sequence
from difflib import unified_diff
from itertools import pairwise

from harness.analyses.agreement.labels import RECALL
from harness.analyses.history.tables import JudgeHistory, PromptEdit
from harness.comparison.changes import ComparedFigure, CriterionComparison, shown_changes
from harness.comparison.items import BROKEN, FIXED
from harness.messages import Message, public
from harness.report.units import NUMBER, PERCENT
from harness.report.wording import count, listed
from harness.store.versions import Version

_MOST_FIGURES, _MOST_EDITS, _MOST_LINES, _LONGEST_LINE = 2, 8, 200, 2000


def edit_sentence(history: JudgeHistory, previous: int | None, part: CriterionComparison | None) -> tuple[str, bool]:
    """One sentence on what changed since the version before, and whether anything is shown to be worse."""
    judge, subject = history.judge, f"Version {history.current} of {history.judge}"
    if part is None or previous is None or judge not in part.tallies:
        return f"{subject} cannot be compared with an earlier one, since they share no verdict on these items.", False
    items, changed, _ = part.tallies[judge]
    tested = [line for line in part.lines if line.judge == judge and line.worse]
    worse, better = (
        [change.line for change in shown_changes([part], conclusion) if change.line.judge == judge]
        for conclusion in ("worse", "better")
    )
    ending = f", with no credit for {count(history.pasted, 'item')} in its prompt." if history.pasted else "."
    if not (changed or worse or better):
        same = f"has the same verdicts as version {previous} on the {count(items, 'item')} compared"
        return f"{subject} {same}{ending}", False
    kinds = part.items["change"][part.items["judge"] == judge].tolist()
    tally = f"it fixed {kinds.count(FIXED):,} and broke {kinds.count(BROKEN):,} of {count(items, 'item')}"
    if worse and better:
        found = f"is better than version {previous} in {_named(part, better)}, but worse in {_named(part, worse)}"
    elif worse:
        found = f"is worse than version {previous} in {_named(part, worse)}"
    elif better:
        found = f"is better than version {previous} in {_named(part, better)}"
        if maybe_worse := [line for line in tested if line.direction < 0 and not line.row.slice]:
            found += f", but may be worse in {_named(part, maybe_worse)}"
    else:
        found = f"is not shown to be better or worse than version {previous}"
        recalls = (line for line in tested if line.row.metric is RECALL and line.row.subject == part.context.failure)
        if moved := [line for line in recalls if line.row.estimate]:
            tally += f", and the change in {_named(part, moved)} is not settled"
    return f"{subject} {found}: {tally}{ending}", bool(worse)


def _named(part: CriterionComparison, lines: Sequence[ComparedFigure]) -> str:
    """The figures with their two values, the failure's recall first. A slice is not named, since it may be private."""
    whole = sorted((one for one in lines if not one.row.slice), key=lambda one: one.row.subject != part.context.failure)
    if not whole:
        return f"{lines[0].row.metric} on {count(len(lines), 'slice')} of the items"
    names = []
    for line in whole[:_MOST_FIGURES]:
        assert line.a is not None and line.b is not None
        unit = line.units[0]
        if unit is not NUMBER and abs(line.row.estimate) >= 0.05:
            unit = PERCENT
        names.append(f"{part.figure_name(line.row)} (from {unit(line.a)} to {unit(line.b)})")
    return listed(names)


def tuning_warning(versions: Sequence[Version]) -> Message:
    """The warning for a judge that has had several versions while nothing is held out."""
    judge, prompts = versions[-1].judge, len({version.prompt for version in versions} - {""})
    if versions[-1].leaked:
        problem = (
            f"{judge} has had {len(versions):,} versions, and no item is held out, so these figures can err either "
            "way: tuning flatters it, while its pasted misses stay misses."
        )
    elif prompts > 1:
        problem = (
            f"{judge} has been tried with {prompts:,} prompts, and no item is held out, so these figures flatter it."
        )
    else:
        problem = (
            f"{judge} has had {len(versions):,} versions, and no item is held out. If you tuned it on these items, the "
            "figures flatter it."
        )
    return public(f"{problem} For clean ones, label new items, set `holdout: 0.4`, and end with `harness run --final`.")


def prompt_edits(versions: Sequence[Version], hidden: Sequence[int] = ()) -> tuple[PromptEdit, ...]:
    """The difference between each version's prompt and that of the version run before it, the latest first."""
    if not any(version.prompt for version in versions):
        return ()
    return tuple(_edit(*pair, hidden) for pair in reversed(list(pairwise(versions))[-_MOST_EDITS:]))


def _edit(before: Version, after: Version, hidden: Sequence[int]) -> PromptEdit:
    if before.number in hidden or after.number in hidden:
        return PromptEdit(before.number, after.number, (), "One of these prompts quotes a held-out item.")
    if unknown := [version.number for version in (before, after) if not version.prompt]:
        return PromptEdit(before.number, after.number, (), f"The prompt of version {unknown[0]} was not stored.")
    if before.prompt == after.prompt:
        return PromptEdit(before.number, after.number, (), "The prompt is the same, and a setting has changed.")
    # The first three lines name the files and the first place.
    found = list(unified_diff(before.prompt.splitlines(), after.prompt.splitlines(), n=2, lineterm=""))[3:]
    lines = ["…" if line.startswith("@@") else line for line in found[:_MOST_LINES]]
    lines = [line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…" for line in lines]
    if found[_MOST_LINES:]:
        lines.append(f"… and {count(len(found[_MOST_LINES:]), 'more line')}")
    return PromptEdit(before.number, after.number, tuple(lines))
