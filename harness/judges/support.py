"""Whether a judge runs a condition. What a backend cannot do is reported, and never imitated."""

from dataclasses import dataclass
from typing import Literal

from harness.judges.judge import Ability, Capabilities
from harness.messages import private, public
from harness.trials.condition import Condition

ABILITIES: dict[Ability, str] = {
    "schema": "hold a reply to a JSON schema",
    "choice": "hold a reply to a list of choices",
    "prefill": "begin a reply for the model",
    "logprobs": "give token probabilities",
    "temperature": "set the temperature",
    "no_thinking": "turn thinking off",
}


@dataclass(frozen=True)
class Support:
    """Whether a judge runs a condition as asked, runs it without its constraint, or does not run it, and why."""

    status: Literal["run", "unconstrained", "not_run"] = "run"
    reason: str = ""


def support(condition: Condition, capabilities: Capabilities) -> Support:
    """Whether a backend with these capabilities can run the condition."""
    parser = condition.reading
    # A backend's reason may quote the server, and the server the prompt.
    lacks = {
        ability: private(reason.rstrip("."), instead=f"it cannot {ABILITIES[ability]}")
        for ability, reason in capabilities.lacks.items()
    }
    needs: dict[Ability, bool] = {
        "prefill": bool(parser.prefill),
        "logprobs": parser.readout == "logits",
        "no_thinking": not condition.thinking,
    }
    obstacles = [public(condition.obstacle), *(lacks.get(ability) for ability, needed in needs.items() if needed)]
    if parser.readout == "logits":
        unreadable = (capabilities.unreadable.get(symbol, "") for symbol in parser.symbols)
        obstacles += [private(reason, instead="a code's probability cannot be read") for reason in unreadable]
    if reason := next(filter(None, obstacles), None):
        return Support("not_run", reason)
    if condition.constraint != "none" and condition.constraint in lacks:
        return Support("not_run" if condition.constraint_required else "unconstrained", lacks[condition.constraint])
    return Support()
