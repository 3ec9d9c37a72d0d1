"""MT-Bench: votes on pairs of two-turn conversations, by its authors and by graduate students."""

import json

import pandas as pd

from harness.config.corpus import RatingOptions
from harness.corpus.corpus import CorpusMetadata
from harness.corpus.files.read import InputFile
from harness.corpus.files.table import Table
from harness.corpus.scale import PAIRWISE
from harness.corpus.sources.export import Export
from harness.corpus.sources.published import HubFile, corpus_options
from harness.corpus.sources.source import Publication, Source, each_file
from harness.corpus.tables.columns import tidy
from harness.corpus.tables.ids import without_decimals
from harness.corpus.tables.messages import parse_chat
from harness.corpus.tables.mirrors import out_of_order, swap_sides
from harness.corpus.tables.ratings import check_ratings

_DATASET = ("lmsys/mt_bench_human_judgments", "f7d2896d2cc5d80f8b55c2bbc722613555233c25")
HUMAN = HubFile(*_DATASET, "data/human-00000-of-00001-25f4910818759289.parquet")
GPT4_PAIR = HubFile(*_DATASET, "data/gpt4_pair-00000-of-00001-c0b431264a82ddc0.parquet")

_SIDES = ("conversation_a", "conversation_b")
_PUBLISHED = ("question_id", "turn", "model_a", "model_b", "winner", "judge", *_SIDES)
_COLUMNS = {"cluster": ["question_id"], "label": ["winner"]}
_LABELS = {"model_a": "A", "model_b": "B", "tie (inconsistent)": "tie"}
_CATEGORIES = ("writing", "roleplay", "reasoning", "math", "coding", "extraction", "stem", "humanities")
_CATEGORY_OF = {str(81 + index): _CATEGORIES[index // 10] for index in range(80)}
_METADATA = CorpusMetadata(
    "MT-Bench",
    PAIRWISE,
    (),
    credit="Zheng et al. 2023, CC BY 4.0. The votes are by the paper's authors and the experts whom they recruited.",
)


def _ratings(file: InputFile) -> Export:
    return Export(_votes(file.table(), corpus_options(file).merge_mirrored))


def _votes(table: Table, merge: bool) -> Table:
    table = tidy(table.with_frame(table.frame[list(_PUBLISHED)]), RatingOptions(), _COLUMNS | {"rater": ["judge"]})
    table = table.assign(cluster=without_decimals(table["cluster"]), turn=without_decimals(table["turn"]))
    if (odd := ~table["turn"].isin(["1", "2"])).any():
        raise table.error("a turn is 1 or 2.", odd, "Use the published file.", ["turn"])
    table = check_ratings(table.assign(item=table["cluster"], shown="ab"), RatingOptions(), PAIRWISE, _LABELS)
    # Thousands of votes share a few hundred conversations, so numbers stand for them while the sides are swapped.
    codes, conversations = pd.factorize(pd.concat([table[side] for side in _SIDES]))
    numbered = table.frame.assign(**dict(zip(_SIDES, codes.reshape(2, -1), strict=True)))
    votes = swap_sides(numbered, out_of_order(numbered) & merge)
    cut = pd.array([text for whole in conversations for text in _up_to_each_turn(whole)], dtype="str")
    sides = {side: cut.take(2 * votes[side].to_numpy() + (votes["turn"] == "2").to_numpy()) for side in _SIDES}
    return table.with_frame(votes).assign(
        item=votes["cluster"].str.cat(votes[["turn", "model_a", "model_b"]], sep="|"),
        pool=votes["rater"].str.replace("_.*", "", regex=True),
        category=votes["cluster"].map(_CATEGORY_OF).fillna("").astype("str"),
        **sides,
    )


def _up_to_each_turn(conversation: str) -> list[str]:
    """A conversation up to the end of turns 1 and 2, since a vote on the first turn was made without the second."""
    messages = [{"role": role, "content": text} for role, text in parse_chat(conversation)]
    return [json.dumps(messages[: 2 * turn]) if messages else conversation for turn in (1, 2)]


SOURCE = Source(
    ratings=each_file(_ratings),
    publication=Publication(
        lambda config: _METADATA,
        files=[HUMAN.fetch],
        required_columns=_PUBLISHED,
        splits={"gpt4_pair": GPT4_PAIR.fetch},
        columns=_COLUMNS,
        labels=_LABELS,
    ),
)
