"""Settings of a judge whose verdicts were recorded elsewhere."""

from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from harness.config.judge import JudgeConfig
from harness.config.replies import ReplyOptions
from harness.config.sources import PLAIN_TABLE, corpus_of_split, formats_giving
from harness.config.tables import LabelOptions, Location

if TYPE_CHECKING:
    VerdictsFormat = str
    SplitName = str
else:
    VerdictsFormat = Literal[formats_giving("verdicts")]
    SplitName = Literal[tuple(corpus_of_split())]


class RecordedConfig(ReplyOptions, LabelOptions, JudgeConfig):
    backend: Literal["recorded"]
    path: Location | None = None
    """The table of verdicts or raw replies, a glob, or the folder of an evaluation tool's export."""
    split: SplitName | None = None
    """In place of `path`: GPT-4's verdicts as published with MT-Bench, or a model's replies on the demo corpus."""
    format: VerdictsFormat = PLAIN_TABLE
    """A plain table, or another tool's log."""
    orders: Literal["as_shown", "combined", "listed"] = "as_shown"
    """What a row of a pairwise judge holds. With `as_shown`, it is the verdict of one call, on the pair as the judge
    saw it. With `combined`, it is the item's final verdict, so there are no figures about order. With `listed`, it is a
    list of two verdicts, with A shown first and then with B shown first."""
    cost_per_call: float | None = Field(None, ge=0)
    """What one of its calls costs, in the currency of the other judges' `price`. If two judges are equally good, the
    report recommends the cheaper."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.split is None):
            raise ValueError("give `path`, the table of verdicts; or, on MT-Bench or the demo corpus, a `split`")
        return self
