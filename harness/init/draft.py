"""Writes the guesses as the text of a config, which is tried on the files before it is saved."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.config.loading import check_config
from harness.config.sources import PLAIN_TABLE
from harness.config.yaml_file import parse_yaml
from harness.corpus.files.table import as_yaml, listed
from harness.corpus.groups import groups_in
from harness.corpus.rules import shared_items
from harness.errors import InputError
from harness.init.criteria import guess_with_criteria
from harness.init.groups import GroupGuess, guess_groups
from harness.init.guess import Guesses
from harness.init.labels import UNDECIDED
from harness.init.rankings import guess_rankings
from harness.init.selection import SelectionGuess, guess_selection
from harness.init.tables import InitInputs, guess_items, guess_verdicts, read_inputs, read_ratings, sorted_by_content
from harness.init.verdicts import JudgeKeys
from harness.init.writing import as_a_glob, comment, opening_lines, relative
from harness.judges.judge import RecordedVerdicts
from harness.sweep.design import Design, design_runs
from harness.trials.parsing.confidence import CONFIDENCE

_NO_JUDGES = """
# With no judges, the people alone are audited. Live judges on an ordinal or nominal scale need a question.
# question: What were the raters asked?
# judges:
#   - {name: mine, backend: recorded, path: verdicts.csv}
#   - {name: small, backend: transformers, model: HuggingFaceTB/SmolLM2-1.7B-Instruct}"""


@dataclass(frozen=True)
class _TableDraft:
    files: InitInputs
    ratings: Sequence[Path]
    guesses: Guesses
    judges: list[tuple[Path, JudgeKeys]]
    unrated_too: bool = False
    selection: SelectionGuess | None = None
    groups: GroupGuess | None = None


def draft_config(locations: Sequence[Path], file: Path) -> tuple[str, str]:
    """The text of the config that is to be saved as `file`, and a summary of what it reads from the files."""
    locations = as_a_glob(locations)
    found = read_inputs(locations)
    draft = _with_groups(guess_groups(found), locations, file) or _guessed(sorted_by_content(found), locations)
    try:
        design = _tried(draft, file)
        if _mostly_unrated(design):
            wider = replace(draft, unrated_too=True)
            if _verdicts(on_all := _tried(wider, file)) > _verdicts(design):
                draft, design = wider, on_all
        draft = replace(draft, selection=guess_selection(design))
        outcome = _summary(design)
    except InputError as error:
        undecided = f"Under `labels`, replace each '{UNDECIDED}' with the one that your label means."
        outcome = f"The table cannot be read with them yet:\n{undecided if UNDECIDED in str(error) else error}"
    text = "\n".join([*_lines(draft, lambda path: relative(path, file.parent)), ""])
    return text, "\n".join([f"Check the lines marked `guess`. {outcome}", *_open_questions(draft)])


def _guessed(files: InitInputs, locations: Sequence[Path]) -> _TableDraft:
    export, format_name = read_ratings(files.ratings)
    ratings = as_a_glob([one.location for one in files.ratings]) if files.items or files.verdicts else locations
    if export.to_pairs:
        guesses = guess_rankings(export.table)
    else:
        guesses = guess_with_criteria(export, with_judges=format_name == PLAIN_TABLE and len(ratings) == 1)
    if format_name != PLAIN_TABLE:
        guesses.keys = {"format": (format_name, "from its fields"), **guesses.keys}
    judges = [(ratings[0], judge) for judge in guesses.judges]
    judges += [(found.location, judge) for found in files.verdicts for judge in guess_verdicts(found, guesses)]
    return _TableDraft(files, ratings, guesses, judges)


def _with_groups(groups: GroupGuess | None, locations: Sequence[Path], file: Path) -> _TableDraft | None:
    """The draft that compares these groups, if the files can be read so and hold a judge's verdicts to correct."""
    if groups is None:
        return None
    try:
        draft = replace(_guessed(groups.files, locations), groups=groups, unrated_too=True)
        return draft if draft.judges and _tried(draft, file) else None
    except InputError:
        return None


def _tried(draft: _TableDraft, file: Path) -> Design:
    # The folder may not exist yet, and `..` does not resolve from one that does not.
    text = "\n".join(_lines(draft, lambda path: str(path.expanduser().resolve())))
    return design_runs(check_config(parse_yaml(text, file).value, file))[0]


def _mostly_unrated(design: Design) -> bool:
    accounts = design.corpus.metadata.accounts
    unrated = sum(one.left_out.get(reason, 0) for one in accounts for reason in ("no label", "no ratings"))
    return bool(design.judges) and unrated > len(design.corpus)


def _verdicts(design: Design) -> int:
    return sum(_answers(judge) for judge in design.judges.values() if isinstance(judge, RecordedVerdicts))


def _answers(judge: RecordedVerdicts) -> int:
    answers = judge.rows.filter(["reply", "code"])
    return int((answers.notna() & answers.ne("")).any(axis=1).sum())


def _lines(draft: _TableDraft, place: Callable[[Path], str]) -> Iterator[str]:
    guesses = draft.guesses
    ratings = list(map(place, draft.ratings))
    yield from opening_lines(draft.ratings[0])
    yield "corpus:"
    yield f"  ratings: {as_yaml(ratings if len(ratings) > 1 else ratings[0])}"
    if items := draft.files.items:
        yield f"  items: {as_yaml({'path': place(items.location), 'columns': guess_items(items)})}  # guess"
    for key, (value, reason) in guesses.keys.items():
        yield f"  {key}: {as_yaml(value)}  # guess: {comment(reason)}"
    if guesses.columns:
        yield "  columns:  # ours: yours"
    for ours, names in guesses.columns.items():
        reason = ": a judge's, so no attribute of the items" if names is None else ""
        if ours == "label" and guesses.other_labels:
            reason = f"; or {comment(listed(guesses.other_labels))}"
        yield f"    {as_yaml(ours)}: {as_yaml(names[0] if names and len(names) == 1 else names)}  # guess{reason}"
    if guesses.criteria:
        yield "criteria:"
        yield from (f"  {as_yaml(name)}: {as_yaml(keys)}  # guess" for name, keys in guesses.criteria.items())
    if len(guesses.pools) > 1:
        yield f"pools: {as_yaml(guesses.pools)}  # guess: a lean is the second minus the first"
    if draft.groups:
        yield f"by: {as_yaml(draft.groups.by)}  # guess: the groups to compare; {comment(draft.groups.reason)}"
    yield from _sample_lines(draft)
    if guesses.failure:
        yield "primary:"
        yield f"  failure: {as_yaml(guesses.failure[0])}  # guess: {guesses.failure[1]}"
    elif _lacks_a_failure(guesses):
        yield f"# primary: {{failure: LABEL}}  # the one to catch, of {comment(listed(guesses.scale.labels))}"
    yield "judges:" if draft.judges else _NO_JUDGES
    for path, judge in draft.judges:
        yield f"  - name: {as_yaml(judge['name'])}"
        yield "    backend: recorded"
        yield f"    path: {as_yaml(place(path))}"
        yield from (f"    {key}: {as_yaml(value)}  # guess" for key, value in judge.items() if key != "name" and value)


def _sample_lines(draft: _TableDraft) -> Iterator[str]:
    selection = draft.selection
    if draft.unrated_too or (selection and selection.labelled):
        yield "sample:"
    if draft.unrated_too:
        yield "  from: all  # guess: verdicts on the rows with no label give a corrected score"
    if selection and selection.labelled:
        yield f"  labelled: {selection.labelled}  # guess: {selection.reason}"
    elif selection:
        key = "  # labelled: HOW" if draft.unrated_too else "# sample: {labelled: HOW}"
        yield f"{key}  # by_verdict, by_label or random; {selection.reason}"


def _lacks_a_failure(guesses: Guesses) -> bool:
    return len(guesses.scale.labels) == 2 and not guesses.failure and not guesses.criteria


def _summary(design: Design) -> str:
    corpus = design.corpus
    pools = listed(f"{pool} ({len(ratings.row):,})" for pool, ratings in corpus.by_pool.items())
    overlap = f"; {int(shared_items(corpus).sum()):,} items have more than one pool" if len(corpus.pools) > 1 else ""
    judges = listed(
        f"{name} ({_answers(one):,})" for name, one in design.judges.items() if isinstance(one, RecordedVerdicts)
    )
    verdicts = f"; and verdicts by {judges}" if judges else ""
    groups = groups_in(corpus, design.config.group_column, design.config.corpus.dates)
    verdicts += f". `by` compares {listed(groups.names, 4)}" if groups else ""
    first = f"For {design.config.criterion.name}, the first criterion" if design.config.criterion else "With them"
    summary = f"{first}, the table gives {len(corpus):,} items, and ratings by {pools}{overlap}{verdicts}."
    sure = [name for name, one in design.judges.items() if isinstance(one, RecordedVerdicts) and CONFIDENCE in one.rows]
    if sure:
        summary += (
            f"\nA confidence is read with the verdicts of {listed(sure)}. To learn which items need no person, set "
            "`primary.max_error` to the highest error rate that you accept."
        )
    return summary


def _open_questions(draft: _TableDraft) -> Iterator[str]:
    guesses = draft.guesses
    if guesses.other_labels:
        others = listed(guesses.other_labels)
        yield (
            f"Which question is to be audited? `label` is set to {guesses.label_header}, and could also be {others}. "
            f"For several, replace that line with a list of them under `criteria`."
        )
    if guesses.unused:
        yield (
            f"These columns are not read as labels or verdicts: {listed(guesses.unused)}. If people answered other "
            "questions in them, list every question under `criteria`. If one is a judge's, add it under `judges`."
        )
    if _lacks_a_failure(guesses):
        yield (
            f"Which is the failure, {' or '.join(guesses.scale.labels)}? The table does not say. Set "
            "`primary.failure` to learn how many failures each judge catches."
        )
    if draft.selection and not draft.selection.labelled:
        yield (
            "How were the rated items chosen? Their verdicts differ from those of the rest, so the judge gets no grade "
            "until `sample.labelled` says: `by_verdict`, `by_label` or `random`."
        )
    judged = [path for path, _ in draft.judges]
    if unread := [*guesses.unread, *(str(one.location) for one in draft.files.verdicts if one.location not in judged)]:
        yield (
            f"No verdict could be read from {listed(unread)}. If that is a judge's, add it under `judges`, with the "
            "`labels`, `field` or `pattern` that reads it."
        )
