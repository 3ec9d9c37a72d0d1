"""Render the Jinja templates into one HTML file that needs nothing else, and may fetch nothing."""

import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from harness.escaping import Quotation, isolated, printable
from harness.report import misses
from harness.report.charts.svg import CHART_CSS
from harness.report.claims import details_without_repeats
from harness.report.code_spans import around_code
from harness.report.content_security import csp_hash
from harness.report.glossary import glossary_of
from harness.report.summary import further_failures

_STYLES = ("page.css", "items.css", "text.css", "print.css")
_SCRIPTS = ("text.js", "items.js", "page.js")
_INTERVAL = re.compile(r"(\(95% interval[^)]*\))")


def fragment(template: str, **values: object) -> Markup:
    """Render a template as a piece of HTML."""
    return Markup(_environment().get_template(f"{template}.html.j2").render(values))


def document(template: str, **values: object) -> str:
    """Render a template that extends `frame` as a whole page, with its styles and scripts inline."""
    script = _assets(_SCRIPTS)
    style = _assets(_STYLES) + CHART_CSS
    return str(fragment(template, **values, style=Markup(style), script=Markup(script), script_hash=csp_hash(script)))


def _assets(names: tuple[str, ...]) -> str:
    return "".join((files(__package__) / "assets" / name).read_text(encoding="utf-8") for name in names)


def _as_text(value: object) -> object:
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return printable(value) if isinstance(value, Quotation) else isolated(printable(value))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    environment.filters["around_intervals"] = _INTERVAL.split
    environment.globals["glossary_of"] = glossary_of
    environment.globals["further_failures"] = further_failures
    environment.globals["MISSES"] = misses.HEADING
    environment.filters["around_code"] = around_code
    environment.filters["quotation"] = Quotation
    environment.globals["details"] = details_without_repeats
    return environment
