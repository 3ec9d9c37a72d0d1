"""Draws the items, writes the sheet to disk, and tells the user what to do next."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness import limits
from harness.config.narrowing import for_each_criterion
from harness.config.root import Config
from harness.config.tables import paths_of
from harness.corpus.corpus import OVERRIDES, Corpus
from harness.corpus.files.read import reading_once, tables_at
from harness.corpus.files.table import as_yaml, listed
from harness.corpus.holdout import held_out
from harness.corpus.load import load_corpus
from harness.corpus.sources.criteria import UnratedError
from harness.corpus.tables.draws import SWAPPED
from harness.errors import InputError
from harness.labelling.draw import SheetDraw, draw_items, priority_by_verdicts
from harness.labelling.formats import WRITERS
from harness.labelling.page import saved_prefix
from harness.labelling.quotas import GroupQuotas, group_quotas
from harness.labelling.raters import USUAL_OVERLAP, check_raters, divided, file_word
from harness.labelling.sheet import LabellingSheet, blind_sheet, interleaved
from harness.spelling import name_key
from harness.stats.arrays import MISSING
from harness.stats.draws import LABELS_A_MODEL
from harness.stats.statistic import FEW_CLUSTERS

_LARGEST_ATTACHMENT = 18_000_000
"""The bytes that fit in a mail of 25 MB, once they are encoded."""


class _CriterionSheet(NamedTuple):
    """One criterion's part of a sheet, and what to tell the user about it."""

    sheet: LabellingSheet | None
    amount: str
    warnings: list[str]
    refusal: str
    """The error to give if it has fewer unrated items than were asked for, or else ""."""
    note: str = ""
    """Which periods it is drawn from, if not from all."""


def write_sheet(
    config: Config,
    size: int,
    out: Path,
    targeted: bool = False,
    pool: str | None = None,
    group: str | None = None,
    raters: Sequence[str] = (),
    overlap: float | None = None,
) -> list[str]:
    """Write a labelling sheet of `size` items, and return what to tell the user.

    With `pool`, items that only other pools rated can be drawn too. With `group`, only that group of `by` is drawn
    from. With `raters`, each gets a file, and the share `overlap` of the items goes to two of them.
    """
    check_format(out)
    if not 1 <= size <= limits.SHEET_ITEMS:
        raise InputError(f"--items {size}: a sheet holds 1 to {limits.SHEET_ITEMS:,} items.")
    check_raters(raters, overlap, size)
    priority = priority_by_verdicts(config) if targeted else pd.Series(dtype=float)
    with reading_once():
        parts = for_each_criterion(config, lambda one: _criterion_sheet(one, size, out, priority, pool, group))
    if all(part.refusal for part in parts):
        raise InputError(parts[0].refusal)
    sheet = interleaved([part.sheet for part in parts if part.sheet])
    sheets = divided(sheet, raters, USUAL_OVERLAP if overlap is None else overlap) if raters else [sheet]
    files = {file: data for one in sheets for file, data in files_of(one, out, named=bool(raters)).items()}
    create(files)
    amounts = {part.amount for part in parts}
    each = "; ".join(f"for {name}, {part.amount}" for name, part in zip(config.criteria or (), parts, strict=False))
    shared = len(sheet.items) == len(parts) * sheet.items.nunique()
    rows = f" Each has a row for each of {len(parts)} criteria." if len(parts) > 1 and shared else ""
    written = listed(map(str, files)) if len(files) > 2 else " and ".join(map(str, files))
    return [
        f"Wrote {written}: {amounts.pop() if shared and len(amounts) == 1 else each}.{rows}",
        *dict.fromkeys(part.note for part in parts if part.note),
        *_workloads(sheets),
        *dict.fromkeys(f"Warning: {warning}" for part in parts for warning in part.warnings),
        *(
            f"Warning: {file} has {len(data) / 1e6:,.0f} MB, which is too much for most mail. Zip it, or draw fewer."
            for file, data in files.items()
            if file.suffix.lower() == ".html" and len(data) > _LARGEST_ATTACHMENT
        ),
        *_next_steps(config, sheets, out, list(files)),
    ]


def _criterion_sheet(
    config: Config, size: int, out: Path, priority: "pd.Series[float]", pool: str | None, group: str | None
) -> _CriterionSheet:
    """Draw one criterion's items from those not yet rated on it. Criteria with the same unrated items draw alike."""
    whole = config.model_copy(update={"sample": config.sample.model_copy(update={"source": "all"})})
    try:
        corpus = load_corpus(whole)
    except UnratedError:
        if config.corpus.items is None:
            raise
        corpus = load_corpus(whole.model_copy(update={"corpus": whole.corpus.model_copy(update={"ratings": None})}))
    if pool is None:
        pool = config.primary.pool_among(corpus.pools)
        rated = corpus.rated
    else:
        pool = next((known for known in corpus.pools if name_key(known) == name_key(pool)), pool)
        rated = corpus.by_pool[pool].rated if pool in corpus.pools else np.zeros(len(corpus), dtype=bool)
    inapplicable = [item for one in corpus.metadata.rounds for item in one.not_applicable]
    rated = rated | corpus.items["item"].isin(inapplicable).to_numpy()
    # Unrated items are drawn from both parts, or the held-out one would never get a label.
    hidden = held_out(corpus, config) & corpus.rated & ~rated
    rated = rated | hidden
    quotas = group_quotas(corpus, config, pool, group)
    allowed = quotas.allowed if quotas else np.ones(len(corpus), dtype=bool)
    eligible, refusal = allowed & ~rated, ""
    if size > (left := int(eligible.sum())):
        fix = "Ask for fewer" if left else "List the items that nobody rated under `corpus.items`"
        other = " To draw those that one pool lacks, give --pool." if len(corpus.pools) > 1 else ""
        if OVERRIDES in corpus.ratings:
            other += " To draw items whose verdict was overridden, move the export from `corpus.ratings` to `items`."
        refusal = f"--items {size:,}: {left:,} of the {allowed.sum():,} items are unrated. {fix}.{other}"
        if quotas and quotas.note:
            refusal += f" {quotas.note}"
    if not left:
        return _CriterionSheet(None, "no item is unrated", [], refusal)
    quotas = quotas and quotas.sharing(min(size, left), eligible)
    drawn = draw_items(corpus, config, eligible, min(size, left), out.stem, priority, quotas)
    sheet = blind_sheet(corpus, config, drawn, pool)
    amount = (
        f"{len(drawn.rows):,} of the {left:,} unrated items{quotas.amounts() if quotas else ''}, as round {drawn.round}"
    )
    warnings = list(_warnings(corpus, drawn, sheet, quotas))
    if hidden.any():
        warnings.append(
            f"{hidden.sum():,} held-out items that other pools rated were not drawn. For a final test against this "
            "pool, draw the sheet with `holdout` taken out of the config, and leave it to the raters."
        )
    return _CriterionSheet(sheet, amount, warnings, refusal, quotas.note if quotas else "")


def check_format(out: Path) -> None:
    """Refuse a name that asks for no format, or under which a page's saved files could overwrite earlier labels."""
    if out.suffix.lower() not in WRITERS:
        raise InputError(f"--out {out}: end the name in .html, .xlsx, .csv or, for Label Studio, .json.")
    if out.suffix.lower() == ".html" and (
        earlier := min(out.parent.glob(f"{saved_prefix(out.stem)}*.csv"), default=None)
    ):
        raise InputError(f"This page's files would have names like {earlier}, which exists. Give --out another name.")


def files_of(sheet: LabellingSheet, out: Path, named: bool = False) -> dict[Path, bytes]:
    """The sheet's files, in the format that `out` ends in. With `named`, the rater's name is added to the sheet's."""
    kind = out.suffix.lower()
    own = out.with_stem(f"{out.stem}-{file_word(sheet.rater)}") if named else out
    contents = WRITERS[kind](replace(sheet, name=out.stem))
    return {own if ending == kind else out.with_suffix(ending): data for ending, data in contents.items()}


def create(files: dict[Path, bytes]) -> None:
    """Write the files, unless one exists already, since it may hold people's work."""
    try:
        if taken := [file for file in files if os.path.lexists(file)]:
            raise InputError(f"{taken[0]} exists, and is left as it is. Give --out another name.")
        for file, data in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("xb") as stream:
                stream.write(data)
    except OSError as error:
        raise InputError(
            f"{error.filename or listed(map(str, files))}: {error.strerror}. Give another --out."
        ) from None


def _warnings(corpus: Corpus, drawn: SheetDraw, sheet: LabellingSheet, quotas: GroupQuotas | None) -> Iterator[str]:
    if not set(corpus.scale.responses) & set(sheet.texts):
        yield f"the items have no {listed(corpus.scale.responses)}, so the sheet cannot show it. Map it with `columns`."
    if quotas:
        yield from quotas.warnings(drawn.rows)
        return
    names, models = corpus.models
    labelled = np.concatenate([models[corpus.rated], models[drawn.rows]])
    counts, items = (np.bincount(of[of != MISSING], minlength=len(names)) for of in (labelled, models))
    if len(few := np.flatnonzero(counts < np.minimum(items, LABELS_A_MODEL))):
        yield (
            f"{len(few):,} of {len(names):,} models will have fewer than {LABELS_A_MODEL} labels, too few to say much "
            f"of each: {listed((names[model] for model in few), 4)}. The overall score is not harmed."
        )


def _workloads(sheets: Sequence[LabellingSheet]) -> Iterator[str]:
    if len(sheets) < 2:
        return
    shared = int(pd.concat([sheet.items.drop_duplicates() for sheet in sheets]).duplicated().sum())
    each = listed(f"{sheet.rater} has {sheet.items.nunique():,}" for sheet in sheets)
    yield f"Of the items, {each}. Two raters get {shared:,} of them, which shows how far people agree."
    if shared < FEW_CLUSTERS:
        yield f"Warning: a grade allows for raters' errors only once {FEW_CLUSTERS} independent items have two raters."


def saved_files(config: Config, page: Path) -> str:
    """A pattern for `corpus.ratings` that matches the files which a labelling page saves, once they are beside it."""
    return glob.escape(os.path.relpath(page.with_name(saved_prefix(page.stem)), config.locate(""))) + "*.csv"


def _saved_file(sheet: LabellingSheet, out: Path) -> Path:
    return out.with_name(f"{saved_prefix(out.stem)}{file_word(sheet.rater) or 'NAME'}.csv")


def _is_in_ratings(config: Config, file: Path) -> bool:
    """Whether `corpus.ratings` names this file, which need not exist yet: by its path, its folder or a glob."""
    file = file.resolve()
    for place in (one for source in config.corpus.ratings or () for one in paths_of(source.path)):
        pattern = (config.locate("") / place.expanduser()).resolve()
        is_matched = len(file.parts) == len(pattern.parts) and file.match(str(pattern))
        if is_matched or file.parent == pattern or file in map(Path.resolve, tables_at(place, config.locate(""))):
            return True
    return False


def page_steps(sheets: Sequence[LabellingSheet], out: Path) -> Iterator[str]:
    """What to do with the pages, and with the files that come back."""
    whom = "each rater their page" if len(sheets) > 1 else f"the page to {sheets[0].rater or 'a rater'}"
    saved = _saved_file(sheets[0], out).name
    yield f"Send {whom}. It opens in a web browser, and needs no network. They may stop at any item."
    yield f"They send back the file that it saves, such as {saved}. Put it beside the page, under that name."
    yield "If they save several, keep them all: each label counts once."


def sides_warning(sheet: LabellingSheet, out: Path) -> Iterator[str]:
    """A warning if the file shows which pairs were swapped."""
    if out.suffix.lower() == ".csv" and sheet.record[SWAPPED].any():
        yield (
            f"Warning: `{SWAPPED}` shows which response is your A. If that tells the model, write .html or .xlsx, "
            "which hide it."
        )


def _next_steps(config: Config, sheets: Sequence[LabellingSheet], out: Path, files: Sequence[Path]) -> Iterator[str]:
    sheet = sheets[0]
    kind = out.suffix.lower()
    paths = [os.path.relpath(file, config.locate("")) for file in files]
    if kind == ".html":
        yield from page_steps(sheets, out)
        paths, files = [saved_files(config, out)], [_saved_file(one, out) for one in sheets]
    elif kind == ".json":
        yield f"In Label Studio, paste {out.with_suffix('.xml').name} as the labelling config, and import the tasks."
        yield "Export the annotations as JSON."
        paths = ["EXPORT.json"]
    else:
        name = "" if sheet.rater else " and `rater`"
        yield f"Have people fill in `label` ({listed(sheet.choices, 10)}){name}. They may stop at any row."
        yield "A row that they skip on the way widens the intervals."
    if kind == ".csv":
        yield f"They should ignore {listed(sheet.record.columns)}, which a CSV cannot hide."
    yield from sides_warning(sheet, out)
    if kind != ".json" and all(_is_in_ratings(config, file) for file in files):
        yield "Then do `harness run`: `corpus.ratings` already takes in this file."
    else:
        entries = listed(map(as_yaml, paths), len(paths))
        yield f"Then add {entries} to `corpus.ratings` in {config.file}, and do `harness run`."
    if not config.sample.takes_unrated:
        yield "For corrected scores, the config also needs `sample: {from: all}`."
