"""The part of a judge's prompts that is the same for every item."""

from harness.judges.judge import Judge
from harness.sweep.design import Design
from harness.trials.condition import Condition
from harness.trials.prompts import Prompter


def fixed_text(design: Design, judge_name: str, condition: Condition | None = None) -> str:
    """The templates with the files that they include, the question and the labels' meanings.

    They are those of the primary condition, unless another is given. It is "" for a judge that is not sent our prompts.
    """
    judge = design.judges[judge_name]
    if not isinstance(judge, Judge) or judge.takes or not isinstance(design.prompter, Prompter):
        return ""
    if condition is None:
        possible = [one for one in design.conditions if not one.obstacle and not one.base]
        condition = next((one for one in possible if one.name == design.primary), possible[0] if possible else None)
    return design.prompter.fixed_text(condition) if condition and not condition.obstacle else ""
