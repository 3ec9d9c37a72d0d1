"""Each of the manual's walk-throughs is followed as written, and prints what it quotes."""

import pytest

from tests.conftest import ROOT
from tests.support.manual import PAGES, follow, walks
from tests.support.projects import command

WALKS = [
    pytest.param(walk, id=f"{page.stem}-{number}")
    for page in (ROOT / "README.md", *PAGES)
    for number, walk in enumerate(walks(page))
]


def harness(*arguments):
    result = command(*arguments)
    return result.exit_code, result.output


@pytest.mark.parametrize("walk", WALKS)
def test_a_walk_through_works_as_written(walk, request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow(walk, harness, request.getfixturevalue)


HELP = "```sh\nharness --help\n```\n"


@pytest.mark.parametrize(
    "walk", [f"{HELP}> Never printed\n", f"{HELP}```text\nNever printed\n```\n", "```sh\nharness run\n```\n", ""]
)
def test_a_wrong_quote_or_a_failed_command_or_none_is_noticed(walk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AssertionError):
        follow(walk, harness, None)
