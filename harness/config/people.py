"""The `people:` section: the audit of raters and slices, and the review queue."""

from pydantic import Field

from harness.config.section import Section, Text


class PeopleConfig(Section):
    slices: list[Text] | None = None
    """The item and rating columns to slice by. By default, every attribute with 2 to 20 values; `[]` for none."""
    review_pool: Text | None = None
    """The pool whose labels the review queue aims at. By default, the second pool, or the only one."""
    review_items: int = Field(200, gt=0)
    """The most items that `review.csv` lists."""
