"""Where templates run: they can reach nothing but their variables, and do a bounded amount of work."""

from collections.abc import Iterable, Mapping, Sized
from contextvars import ContextVar
from typing import Any

from jinja2 import BaseLoader, StrictUndefined, Template, nodes
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from harness import limits

_steps = ContextVar("steps", default=0)


class _CountingLoops(CodeGenerator):
    def visit_For(self, node: nodes.For, frame: Frame) -> None:
        node.iter = nodes.Call(nodes.EnvironmentAttribute("counted"), [node.iter], [], None, None, lineno=node.lineno)
        super().visit_For(node, frame)


class Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = _CountingLoops
    intercepted_binops = frozenset({"*", "**"})

    def __init__(self, loader: BaseLoader, verbatim: bool) -> None:
        super().__init__(
            loader=loader,
            undefined=StrictUndefined,
            trim_blocks=not verbatim,
            lstrip_blocks=not verbatim,
            keep_trailing_newline=verbatim,
            auto_reload=False,
        )
        # A prompt that differs from run to run would never be found in the store.
        del self.filters["random"], self.globals["lipsum"]

    def render(self, template: Template, variables: Mapping[str, object]) -> str:
        _steps.set(0)
        parts, length = [], 0
        for part in template.generate(variables):
            parts.append(part)
            _check_length(length := length + len(part))
        return "".join(parts)

    def counted(self, values: Iterable[object]) -> list[object]:
        _take(len(turns := list(values)))
        return turns

    def call(self, context: Context, callee: Any, /, *arguments: Any, **named: Any) -> Any:
        _take(1)
        return super().call(context, callee, *arguments, **named)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        for one, other in ((left, right), (right, left)):
            if isinstance(one, Sized) and isinstance(other, int):
                _check_length(len(one) * other)
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            _take(max(left.bit_length() * right, 0))
        return super().call_binop(context, operator, left, right)


def _take(steps: int) -> None:
    _steps.set(_steps.get() + steps)
    if _steps.get() > limits.TEMPLATE_STEPS:
        raise OverflowError(f"its loops and calls are past the limit of {limits.TEMPLATE_STEPS:,} steps")


def _check_length(length: int) -> None:
    if length > limits.PROMPT_CHARACTERS:
        raise OverflowError(f"its text is past the limit of {limits.PROMPT_CHARACTERS:,} characters")
