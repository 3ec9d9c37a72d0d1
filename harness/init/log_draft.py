"""Writes the config for an evaluation tool's export, which is tried on the files before it is saved."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.config.loading import check_config
from harness.config.tables import TableOptions
from harness.config.yaml_file import parse_yaml
from harness.corpus.corpus import OVERRIDES
from harness.corpus.files.read import InputFile, reading_once
from harness.corpus.files.table import Table, as_yaml, is_in, listed
from harness.corpus.sources import load_source
from harness.corpus.sources.log_files import files_at, parts_of_export, tool_of
from harness.corpus.sources.log_tables import UNKNOWN_ORIGIN, UNNAMED_JUDGE
from harness.errors import InputError
from harness.init.log_scores import ScoreGuess, by_name, guess_scores
from harness.init.verdicts import JudgeKeys
from harness.init.writing import as_a_glob, comment, opening_lines, relative
from harness.spelling import column_key
from harness.sweep.design import design_runs


@dataclass(frozen=True)
class _LogDraft:
    tool: str
    location: Path
    ratings: Table
    verdicts: Table
    scores: dict[str, ScoreGuess]
    rated: bool
    """Whether people gave the scores that are to be audited."""

    @property
    def unknown(self) -> list[str]:
        """The audited scores that some value of unknown origin has."""
        return [name for name, guess in self.scores.items() if UNKNOWN_ORIGIN in guess.judges]

    @property
    def overridden(self) -> list[str]:
        """The audited scores for which people overrode a verdict."""
        if OVERRIDES not in self.ratings or not self.rated:
            return []
        edited = set(map(column_key, self.ratings["criterion"][self.ratings[OVERRIDES] == "true"].unique()))
        return [name for name, guess in self.scores.items() if column_key(guess.rated_as or name) in edited]


def draft_log_config(locations: Sequence[Path], file: Path) -> tuple[str, str] | None:
    """The text of the config that is to be saved as `file`, and advice; or None if no file is a tool's export."""
    files = [one for location in locations for one in _files(location)]
    tools = {one: tool_of(one) for one in files}
    found = sorted(set(filter(None, tools.values())))
    if len(found) > 1:
        raise InputError(f"{locations[0]}: it has exports of {listed(found)}. Put each in a folder of its own.")
    if not found:
        if locations[0].is_dir():
            fix = f"For tables of your own, name the files, as in --from '{locations[0] / '*.csv'}'."
            raise InputError(f"{locations[0]}: no file in this folder is the export of a known tool. {fix}")
        return None
    parts = parts_of_export(files, found[0])
    source = load_source(found[0])
    with reading_once():
        ratings = source.ratings(parts)[0].table
        verdicts = source.verdicts(parts)[0]
        scores, rated = guess_scores(ratings, verdicts)
        if not scores:
            raise _nothing_to_audit(found[0], ratings, verdicts)
        draft = _LogDraft(found[0], _location(parts, found[0]), ratings, verdicts, scores, rated)
        outcome = _tried(draft, file)
    advice = [f"This is an export of {draft.tool}. Check the lines marked `guess`. {outcome}", *_advice(draft)]
    if others := [Path(one.name).name for one in files if one not in parts]:
        advice.append(f"These files are not read: {listed(others, 10)}. If one has labels, add it to `corpus.ratings`.")
    return "\n".join([*_lines(draft, relative(draft.location, file.parent)), ""]), "\n".join(advice)


def _files(location: Path) -> list[InputFile]:
    return files_at(location.expanduser().resolve(), Path(), TableOptions())


def _location(parts: Sequence[InputFile], tool: str) -> Path:
    """One path for all the files of an export, since only the files of one path are joined."""
    paths = [Path(part.name) for part in parts]
    beside = filter(load_source(tool).recognises, _files(paths[0].parent))
    if len(paths) > 1 and {Path(one.name) for one in beside} == set(paths):
        return paths[0].parent
    location, *others = as_a_glob(paths)
    if others:
        raise InputError(f"No one path names {listed(map(str, paths), 3)}. Put them in a folder, and name that.")
    return location


def _nothing_to_audit(tool: str, ratings: Table, verdicts: Table) -> InputError:
    if judged := by_name(verdicts):
        problem = f"no scale can be guessed for its scores ({listed(judged)}): each has one value, or is free text."
    else:
        problem = f"this export of {tool} has no judge's scores. If they are in other files, name their folder."
    fix = f"To write the config yourself, give this path with `format: {tool}`."
    if rated := by_name(ratings):
        fix += f" People gave {listed(rated)}."
    return ratings.error(problem, fix=fix)


def _tried(draft: _LogDraft, file: Path) -> str:
    """What the config reads from the export, or why it cannot yet."""
    text = "\n".join(_lines(draft, str(draft.location)))
    try:
        designs = design_runs(check_config(parse_yaml(text, file).value, file))
    except InputError as error:
        return f"It cannot be read with them yet:\n{error}"
    counts = (f"{design.config.criterion_name} ({len(design.corpus.ratings):,})" for design in designs)
    labels = f", with people's labels for {listed(counts)}" if draft.rated else ""
    return f"It gives {len(designs[0].corpus):,} items{labels}."


def _lines(draft: _LogDraft, path: str) -> Iterator[str]:
    export = {"path": path, "format": draft.tool}
    yield from opening_lines(draft.location)
    yield "corpus:"
    yield f"  items: {as_yaml(export)}"
    if rated_as := next(iter(draft.scores.values())).rated_as:
        renamed = export | {"where": {"criterion": rated_as}, "columns": {"criterion": None}}
        yield "  ratings:"
        yield f"    - {as_yaml(renamed)}  # guess: people's {comment(rated_as)} overrides the judge's score"
    elif draft.rated:
        yield "  ratings:"
        yield f"    - {as_yaml(export)}"
    else:
        yield "  # ratings: [labels.xlsx]  # a sheet from `harness label`, or a table of item, criterion and label"
    if inapplicable := sorted({label for guess in draft.scores.values() for label in guess.not_applicable}):
        yield f"  not_applicable: {as_yaml(inapplicable)}  # guess: the question does not apply"
    yield "criteria:"
    for name, guess in draft.scores.items():
        yield f"  {as_yaml(name)}: {as_yaml(guess.keys)}  # guess"
    if _has_unrated_verdicts(draft):
        yield "sample: {from: all}  # verdicts on the items with no label give a corrected score"
    yield "judges:"
    for judge in _judges(draft):
        yield f"  - name: {as_yaml(judge.pop('name'))}"
        yield "    backend: recorded"
        yield f"    path: {as_yaml(path)}"
        yield f"    format: {draft.tool}"
        if unknown := judge.pop("unknown"):
            yield f"    # guess: a judge gave {comment(listed(unknown))}. The export does not say who did"
        yield from (f"    {key}: {as_yaml(value)}  # guess" for key, value in judge.items() if value)


def _has_unrated_verdicts(draft: _LogDraft) -> bool:
    if not draft.rated:
        return True
    rated = {column_key(name): rows["item"] for name, rows in by_name(draft.ratings).items()}
    judged = by_name(draft.verdicts)
    return not all(
        is_in(judged[name]["item"], rated[column_key(guess.rated_as or name)]).all()
        for name, guess in draft.scores.items()
    )


def _judges(draft: _LogDraft) -> Iterator[JudgeKeys]:
    """The config's judges. Where each score has one judge, those that are read with the same keys are one entry."""
    verdicts = draft.verdicts.frame
    audited = verdicts[verdicts["criterion"].map(column_key).isin(list(map(column_key, draft.scores)))]
    several = (audited.groupby(audited["criterion"].map(column_key))["judge"].nunique() > 1).any()
    groups: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for name, guess in draft.scores.items():
        for judge, keys in guess.judges.items():
            groups.setdefault((judge if several else "", as_yaml(keys)), []).append((name, judge))
    taken = set[str]()
    for (chosen, _), members in groups.items():
        criteria = [name for name, _ in members]
        judges = {judge for _, judge in members}
        first, judge = members[0]
        unnamed = len(judges) > 1 or judge == UNNAMED_JUDGE or (judge == UNKNOWN_ORIGIN and not several)
        name = _as_a_name(f"{draft.tool}-judge" if unnamed else judge)
        while name.lower() in taken:
            name = f"{name}-{_as_a_name(first)}"
        taken.add(name.lower())
        where: dict[str, object] = {"judge": chosen} if chosen else {}
        if len(groups) > 1:
            where["criterion"] = criteria
        unknown = [name for name, judge in members if judge == UNKNOWN_ORIGIN]
        yield {"name": name, "unknown": unknown, "where": where, **draft.scores[first].judges[judge]}


def _as_a_name(text: str) -> str:
    return re.sub(r"[^\w.]+", "-", text)[:60].strip("-") or "judge"


def _advice(draft: _LogDraft) -> Iterator[str]:
    audited = {column_key(one) for name, guess in draft.scores.items() for one in (name, guess.rated_as)}
    rated = {column_key(name): name for name in by_name(draft.ratings)}
    judged = {column_key(name): name for name in draft.verdicts["criterion"].unique()}
    rest = {
        "only a judge or a program gave them": [name for key, name in judged.items() if key not in {*rated, *audited}],
        "only people gave them": [name for key, name in rated.items() if key not in {*judged, *audited}],
        "no scale was found for both people and the judge": [
            name for key, name in rated.items() if key in judged and key not in audited
        ],
    }
    for reason, found in rest.items():
        if found:
            yield f"These scores are not audited, since {reason}: {listed(found)}."
    scales = {name: guess.keys["scale"] for name, guess in draft.scores.items() if "failure" not in guess.keys}
    if nominal := [name for name, scale in scales.items() if isinstance(scale, dict) and "nominal" in scale]:
        yield (
            f"Which label is the failure for {listed(nominal)}? Set the criterion's `failure` to learn how many "
            "failures each judge catches."
        )
    if not draft.rated:
        yield (
            "No person gave any of the judge's scores, so it cannot be graded yet. Draw a sheet with `harness label`, "
            "or name a table of labels under `corpus.ratings`."
        )
    if draft.unknown:
        yield (
            f"Who gave {listed(draft.unknown)}? For some values the export does not say, and those are read as a "
            f"judge's. If people gave them, add `human_scores: {as_yaml(draft.unknown)}` beside the export under "
            "`corpus.ratings`."
        )
    if draft.overridden:
        yield (
            f"For {listed(draft.overridden)}, people overrode verdicts that they could see. Such labels are neither "
            "blind nor random, so the judge gets no grade from them. For labels that count, draw a sheet with "
            "`harness label`."
        )
