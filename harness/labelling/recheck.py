"""`harness label --recheck`: writes a sheet on which people take a second look at labels that they gave."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness import limits
from harness.analyses.selection.judged import real_primary
from harness.analyses.selection.selection import Withheld
from harness.analyses.study import Study
from harness.config.narrowing import for_each_criterion
from harness.config.root import Config
from harness.corpus.corpus import DISAGREEMENTS, INCLUSION_PROBABILITY, ROUND, Corpus
from harness.corpus.files.read import reading_once
from harness.corpus.files.table import as_yaml, listed
from harness.corpus.groups import checked_groups
from harness.corpus.holdout import held_out, places
from harness.corpus.load import load_corpus
from harness.corpus.tables.draws import REVEALED, SETTLED_LABEL
from harness.corpus.tables.recheck_record import RECHECK, RowRecord, item_digest, name_digest
from harness.errors import InputError, suggest
from harness.labelling.command import check_format, create, files_of, page_steps, saved_files, sides_warning
from harness.labelling.draw import SheetDraw
from harness.labelling.graded_periods import first_graded, last_run_of
from harness.labelling.recheck_draw import RecheckDraw, draw_for_recheck
from harness.labelling.sheet import LabellingSheet, as_the_user_gave, blind_sheet, interleaved
from harness.spelling import name_key
from harness.stats.arrays import MISSING, Bools, Ints
from harness.verdicts.by_item import Verdicts
from harness.verdicts.explanations import explanations

FEWEST_ROWS = 20
_OTHER_WAY_ROUND = "[Here the responses have changed places: what this calls A is your B, and its B is your A.]"


class Candidates(NamedTuple):
    """The labels of one criterion that could be re-checked."""

    config: Config
    corpus: Corpus
    """As the user's files have it now."""
    last_run: Study
    pool: str
    of_one_rater: bool
    ratings: Ints
    """Their places in the pool's ratings."""
    since: str
    """The first graded period, if the labels of earlier ones are left out, and otherwise ""."""

    @property
    def items(self) -> Ints:
        return self.corpus.by_pool[self.pool].item[self.ratings]


def write_recheck(
    config: Config, size: int | None, out: Path, pool: str | None = None, rater: str | None = None
) -> list[str]:
    """Write a re-check sheet with `size` rows for each criterion, and return what to tell the user."""
    check_format(out)
    if size is not None and not FEWEST_ROWS <= size <= limits.SHEET_ITEMS:
        raise InputError(f"--items {size}: a re-check takes {FEWEST_ROWS} to {limits.SHEET_ITEMS:,} items.")
    with reading_once():
        every = for_each_criterion(config, lambda one: _candidates(one, pool, rater))
    if not (parts := [one for one in every if one]):
        raise InputError(
            "There is nothing to re-check: that takes labels which have a judge's verdict in the last run, and which "
            "were not re-checked before. Under `baseline_from`, they must be from there on. Do `harness run` with the "
            "labels and a judge first."
        )
    # One seed for all criteria gives them the same agreements where it can, and one order of the items.
    seed = f"{out.stem}:{size}:{sum(len(one.corpus.metadata.rechecks) for one in parts)}"
    drawn = [recheck_sheet(one, size, seed) for one in parts]
    sheet = interleaved([one for one, _ in drawn])
    if rater is not None:
        ratings = parts[0].corpus.by_pool[parts[0].pool]
        sheet = replace(sheet, proposed_rater=next(one for one in ratings.raters if name_key(one) == name_key(rater)))
    files = files_of(sheet, out)
    create(files)
    amounts = [
        f"{f'for {one.config.criterion_name}, ' if one.config.criterion else ''}{amount}"
        for one, (_, amount) in zip(parts, drawn, strict=True)
    ]
    return [
        f"Wrote {' and '.join(map(str, files))}: {'; '.join(amounts)}.",
        *dict.fromkeys(f"It draws from {one.since} on, where judges are graded." for one in parts if one.since),
        *dict.fromkeys(f"Warning: {warning}" for one in parts for warning in _warnings(one)),
        *_next_steps(config, sheet, out),
    ]


def _candidates(config: Config, pool: str | None, rater: str | None) -> Candidates | None:
    """The criterion's labels that the last run judged, and that are neither held out nor re-checked already."""
    study = _last_run(config)
    if not (study.corpus.rated.any() and real_primary(study)):
        return None
    corpus = load_corpus(config)
    pools = {name_key(name): name for name in corpus.pools if name in study.corpus.pools}
    if (known := pools.get(name_key(pool or study.graded_pool))) is None:
        name = pool or study.graded_pool
        raise InputError(f"The last run and `corpus.ratings` share no pool '{name}'. {suggest(name, pools.values())}")
    return candidates(config, corpus, study, known, rater)


def candidates(config: Config, corpus: Corpus, last_run: Study, pool: str, rater: str | None) -> Candidates | None:
    """The labels of this pool, or of one of its raters, that can be re-checked. None if there are none."""
    ratings = corpus.by_pool[pool]
    own = _of_rater(corpus, pool, rater, bool(config.criterion))
    # A settled label takes the place of one rating, so an item that its rater rated twice is left out.
    own &= np.bincount(ratings.item, own)[ratings.item] == 1
    earlier = (one for one in corpus.metadata.rechecks if one.pool == pool)
    own &= ~np.isin(ratings.row, corpus.rating_rows(pool, [x for one in earlier for x in one.labels if x.settled]))
    judged = np.append(np.any([one.scored for one in real_primary(last_run)], axis=0), False)
    own &= (judged[last_run.corpus.positions(corpus.items["item"])] & ~held_out(corpus, config))[ratings.item]
    groups, since = checked_groups(corpus, config), ""
    if groups and groups.periods and (first := first_graded(groups, config, last_run)):
        own, since = own & (groups.of_item[ratings.item] >= first), groups.names[first]
    if not own.any():
        return None
    return Candidates(config, corpus, last_run, pool, rater is not None, np.flatnonzero(own), since)


def _last_run(config: Config) -> Study:
    if (study := last_run_of(config)) is None:
        path = config.run_folder
        raise InputError(f"`--recheck` goes by the judges' verdicts, and {path} has none. Do `harness run` first.")
    if study.manifest.final:
        raise InputError("The last run was `--final`, and held-out items are never re-checked. Do `harness run` first.")
    return study


def _of_rater(corpus: Corpus, pool: str, rater: str | None, of_a_criterion: bool) -> Bools:
    """For each of the pool's ratings, whether the sheet is about its rater."""
    ratings = corpus.by_pool[pool]
    if rater is not None:
        own = [index for index, name in enumerate(ratings.raters) if name_key(name) == name_key(rater)]
        if not (own or of_a_criterion):
            raise InputError(f"--rater: no label in the {pool} pool is by '{rater}'. {suggest(rater, ratings.raters)}")
        return np.isin(ratings.rater, own)
    if not ratings.others.any():
        return np.ones(len(ratings.item), dtype=bool)
    problem = "Some items were rated by several people, and a re-check is of one person's labels."
    if not ratings.raters:
        raise InputError(f"{problem} Give the ratings a column `rater`, and then name the person with --rater.")
    raise InputError(f"{problem} Write a sheet for each with --rater: {listed(ratings.raters, 10)}.")


def recheck_sheet(among: Candidates, size: int | None, seed: str) -> tuple[LabellingSheet, str]:
    """Draw one criterion's rows, and say how many of each kind there are.

    The rows' index is a random number that depends on the item alone, and puts several criteria's rows in one order.
    """
    config, corpus, study, pool = among.config, among.corpus, among.last_run, among.pool
    ids = corpus.items["item"].iloc[among.items]
    in_run, judges = study.corpus.positions(ids), real_primary(study)
    for_draw, for_order, for_sides = (
        places((f"{purpose}:{seed}:{item}" for item in ids), config.sample.seed)
        for purpose in ("draw", "order", "sides")
    )
    label, verdicts = corpus.by_pool[pool].label[among.ratings], np.array([one.label[in_run] for one in judges])
    draw = draw_for_recheck(label, verdicts, study.selections[pool].weight[in_run], for_draw, size)
    draw = RecheckDraw(*(values[np.argsort(for_order[draw.labels])] for values in draw))
    rows, swapped = draw.labels, (for_sides[draw.labels] < 0.5) & corpus.scale.paired
    number = 1 + max((one.round for one in corpus.metadata.rechecks if one.pool == pool), default=0)
    probability = draw.stratum_drawn / draw.stratum_size
    groups = checked_groups(corpus, config)
    sheet = blind_sheet(corpus, config, SheetDraw(among.items[rows], probability, swapped, number, groups), pool)

    earlier = _as_shown(corpus, label[rows], swapped)
    raters = corpus.ratings["rater"].iloc[corpus.by_pool[pool].row[among.ratings[rows]]].tolist()
    agreements = int((draw.stratum != DISAGREEMENTS).sum())
    name = name_digest(" ".join([seed, *raters, *ids.iloc[rows]]))
    cells = [
        RowRecord(
            name,
            number,
            row + 1,
            len(rows),
            agreements,
            len(label),
            draw.stratum[row],
            draw.stratum_size[row],
            draw.stratum_drawn[row],
            among.of_one_rater,
            item_digest(item),
            name_digest(raters[row]),
            name_digest(earlier[row]),
        ).encoded()
        for row, item in enumerate(as_the_user_gave(corpus, ids.iloc[rows])[0])
    ]
    record = sheet.record.drop(columns=[ROUND, INCLUSION_PROBABILITY]).assign(**{RECHECK: cells})
    revealed = (earlier, *_judges_cases(corpus, judges, in_run[rows], swapped))
    index = pd.Index(for_order[rows])
    sheet = replace(
        sheet,
        items=sheet.items.set_axis(index),
        record=record.set_axis(index),
        texts=sheet.texts.set_axis(index),
        reveal=pd.DataFrame(dict(zip(REVEALED, revealed, strict=True)), index=index),
    )
    disagreements = int(draw.stratum_size[draw.stratum == DISAGREEMENTS].max(initial=0))
    amount = (
        f"{len(rows) - agreements:,} of the {disagreements:,} labels that a judge disagrees with, shuffled with "
        f"{agreements:,} of the {len(label) - disagreements:,} others"
    )
    return sheet, amount


def _as_shown(corpus: Corpus, codes: Ints, swapped: Bools) -> list[str]:
    """Labels by their codes, for pairs as their rows show them. It is "" for `MISSING`."""
    labels = corpus.scale.labels
    turned = np.where(swapped, len(labels) - 1 - codes, codes)
    return ["" if code == MISSING else labels[shown] for code, shown in zip(codes, turned, strict=True)]


def _judges_cases(corpus: Corpus, judges: list[Verdicts], items: Ints, swapped: Bools) -> tuple[list[str], list[str]]:
    """Each row's verdict and explanation, as text. Where there are several judges, each is named."""
    verdicts, reasons = [], []
    for judge in judges:
        name = f"{judge.judge}: " if len(judges) > 1 else ""
        verdicts.append([label and name + label for label in _as_shown(corpus, judge.label[items], swapped)])
        reasons.append([text and name + text for text in explanations(judge, items)])
    explained = ["\n\n".join(filter(None, texts)) for texts in zip(*reasons, strict=True)]
    return ["\n".join(filter(None, labels)) for labels in zip(*verdicts, strict=True)], [
        f"{_OTHER_WAY_ROUND}\n\n{text}" if text and turned else text
        for text, turned in zip(explained, swapped, strict=True)
    ]


def _warnings(among: Candidates) -> Iterator[str]:
    withholding = among.last_run.selections[among.pool].withholding
    if withholding.what is Withheld.ALL_BUT_RECALL:
        yield (
            "these items were picked by their label, so once a label changes, even the recalls need each label's true "
            f"share, and are withheld without it. To get it, {withholding.fix}."
        )


def _next_steps(config: Config, sheet: LabellingSheet, out: Path) -> Iterator[str]:
    kind = out.suffix.lower()
    path = os.path.relpath(out, config.locate(""))
    if kind == ".html":
        yield "The page asks for a label, shows the earlier one and the judge's case, and asks the rater to settle."
        yield from page_steps([sheet], out)
        path = saved_files(config, out)
    elif kind == ".xlsx":
        yield (
            "Have the rater fill in `label` first. They then unhide the columns on the right, which hold the earlier "
            f"label and the judge's case, and fill in `{SETTLED_LABEL}` wherever they change their mind."
        )
    else:
        yield (
            "This format cannot hold back the earlier label and the judge's case until the rater has answered, so it "
            "leaves them out, and `label` is taken as settled. A fresh slip then counts too: a page or a workbook is "
            "better."
        )
    yield from sides_warning(sheet, out)
    if kind == ".json":
        yield f"In Label Studio, paste {out.with_suffix('.xml').name} as the labelling config, and import the tasks."
        path = "EXPORT.json"
    if kind != ".html":
        yield "They may stop at any row, but should skip none on the way."
    yield f"Then add {as_yaml(path)} to `corpus.ratings` in {config.file}, keep the first labels, and do `harness run`."
