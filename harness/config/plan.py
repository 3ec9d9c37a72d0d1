"""The `plan:` section, for `harness plan`."""

from typing import Annotated, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from harness.config.section import Section, Text

Scheme = Literal["S1", "S2", "S3"]
Metric = Literal["accuracy", "precision", "recall", "f1", "mae", "wins", "kl", "jsd"]
LEAST_ITEMS = 2
_MOST_SIMULATED = 10**10

T = TypeVar("T")
OneOrMore = Annotated[
    list[T],
    Field(min_length=1, max_length=50),
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
    AfterValidator(lambda values: list(dict.fromkeys(values))),
]
_AnyCaseScheme = Annotated[Scheme, BeforeValidator(lambda name: str(name).strip().upper())]
_AnyCaseMetric = Annotated[Metric, BeforeValidator(lambda name: str(name).strip().lower())]


class PlanConfig(Section):
    pool: Text | None = None
    """The pool whose ratings are resampled. By default, the first."""
    epsilon: OneOrMore[Annotated[float, Field(ge=0, le=1)]] = Field([0.3])
    """The differences to detect, each as the share of the worse system's answers that are random. `plan.csv` holds only
    the first."""
    budgets: OneOrMore[Annotated[int, Field(ge=LEAST_ITEMS, le=1_000_000)]] = Field(
        [100, 250, 500, 1000, 2500, 5000, 10000]
    )
    """The total numbers of ratings to try. A design's cost is its items times its ratings of each."""
    raters: OneOrMore[Annotated[int, Field(ge=1, le=1000)]] = Field([1, 3, 5, 10, 20, 40])
    """The numbers of ratings of each item to try. Each is tried at each budget."""
    schemes: OneOrMore[_AnyCaseScheme] = Field(list(get_args(Scheme)))
    """How raters will be hired: the same ones for all items (`S1`), new ones for each item (`S2`), or new ones for each
    batch (`S3`)."""
    metrics: OneOrMore[_AnyCaseMetric] = Field(list(get_args(Metric)))
    """Any of `accuracy`, `precision`, `recall`, `f1`, `mae`, `wins`, `kl` and `jsd`."""
    pool_size: OneOrMore[Annotated[int, Field(ge=1)]] | None = None
    """Plan as if you had only this many raters, drawn at random. You can list several sizes. `plan.csv` holds only the
    first."""
    power: float = Field(0.8, gt=0, lt=1)
    """The power that a design must reach."""
    lean: float = 0.05
    """The lean to detect, as a share: 0.05 is 5 points toward the second pool, and -0.05 toward the first."""
    within: float = Field(0.05, ge=0.001, lt=0.5)
    """How closely a judge's recall must be known, as a share: 0.05 is 5 points either way."""
    draws: int = Field(1000, ge=100, le=20_000)
    """The number of simulated studies for each design. `bootstrap.seed` seeds them."""

    @field_validator("lean")
    @classmethod
    def _is_a_share(cls, lean: float) -> float:
        if not 0 < abs(lean) < 1:
            raise ValueError("give a share between -1 and 1 other than 0, such as 0.05 for 5 points")
        return lean

    @model_validator(mode="after")
    def _has_a_design(self) -> Self:
        if max(self.budgets) < LEAST_ITEMS * min(self.raters):
            raise ValueError(f"no budget buys {LEAST_ITEMS} items. A budget is items × raters: raise `budgets`")
        return self

    @model_validator(mode="after")
    def _ends_in_reasonable_time(self) -> Self:
        ratings = max(self.budgets) * self.draws * len(self.raters) * len(self.epsilon) * len(self.pool_size or [0])
        if ratings > _MOST_SIMULATED:
            raise ValueError(
                f"this would simulate {ratings:,} ratings a scheme, and the limit is {_MOST_SIMULATED:,}. "
                "Lower `draws` or the largest budget, or list fewer `raters` or `epsilon`"
            )
        return self
