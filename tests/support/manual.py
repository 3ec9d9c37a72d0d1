"""The manual's pages, and a reader who follows them. CONTRIBUTING.md describes the comments that mark what to run."""

import importlib
import inspect
import re
import shlex
from pathlib import Path

from tests.conftest import ROOT

DOCS = ROOT / "docs"
PAGES = sorted(DOCS.rglob("*.md"))
_WALK = re.compile(r"<!-- run -->(.*?)(?=<!-- (?:run|end) -->|\Z)", re.S)
_STEP = re.compile(
    r"^<!-- call: (?P<call>\S+) -->"
    r"|^(?:<!-- file: (?P<file>\S+) -->\s+)?```(?P<language>\w+)\n(?P<block>.*?)^```"
    r"|(?P<quote>(?:^> [^\n]+\n)+)",
    re.S | re.M,
)


def read(page):
    return page.read_text(encoding="utf-8")


def walks(page):
    """The stretches of a page that are marked to be followed, each in a new folder."""
    return _WALK.findall(read(page))


def outside_walks(page):
    return _WALK.sub("", read(page))


def fences(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def follow(walk, harness, fixture):
    """Do each step in the current folder, and check each quote and `text` block against what the last commands printed.

    `harness` takes a command's arguments, and returns its exit status and output. `fixture` gets a fixture by name.
    """
    printed = None
    for call, file, language, block, quote in _STEP.findall(walk):
        if call:
            module, name = call.rsplit(".", 1)
            function = getattr(importlib.import_module(f"tests.support.{module}"), name)
            function(*map(fixture, inspect.signature(function).parameters))
        elif file or language == "yaml":
            path = Path(file or "judges.yaml")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block, encoding="utf-8")
        elif language == "sh":
            printed = " ".join(word for line in block.splitlines() for word in _run(line, harness).split())
        elif language == "python":
            exec(block, {})
        elif language == "text":
            for line in block.splitlines():
                assert " ".join(line.split()) in printed
        elif quote:
            assert " ".join(re.sub("^>", "", quote, flags=re.M).split()) in printed
    assert printed is not None, "the walk has no command"


def _run(line, harness):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "harness", line
    status, output = harness(*arguments)
    expected = re.search(r"#.* status (\d)", line)
    assert status == (int(expected[1]) if expected else 0), output
    return output
