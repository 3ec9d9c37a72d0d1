"""The manual says what the code does, its examples run, and it builds into a site."""

import doctest
import re
import shutil
import subprocess
import sys
from types import ModuleType

import pytest
from ruamel.yaml import YAML

import harness
from harness.analyses import results
from harness.audit import prepare
from harness.config.loading import check_config, read_config
from harness.report import sections, summary
from scripts import make_config_docs, make_glossary
from tests.conftest import ROOT
from tests.support import manual
from tests.support.manual import DOCS, read
from tests.support.projects import ratings_table

PAGES = [ROOT / "README.md", *manual.PAGES]
MINIMAL = {"name": "docs", "corpus": {"name": "demo"}}


def relative(file):
    return file.relative_to(ROOT).as_posix()


def fences(language):
    """Those that no walk-through runs."""
    return [
        pytest.param(text, id=f"{relative(file)}-{number}")
        for file in PAGES
        for number, text in enumerate(manual.fences(manual.outside_walks(file), language))
    ]


def prose(file):
    return re.sub(r"^```.*?^```", "", read(file), flags=re.S | re.M)


def slug(title):
    """The anchor that a repository viewer gives it. The site's own anchors are checked when it is built."""
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def assert_leads_somewhere(file, anchor):
    assert file.exists()
    if anchor:
        titles = re.findall(r"^#+ (.*)", prose(file), re.M)
        assert anchor in map(slug, titles), f"{file}#{anchor}"


@pytest.mark.parametrize("script", [make_config_docs, make_glossary], ids=lambda script: script.PAGE.name)
def test_each_page_that_is_written_from_the_code_is_up_to_date(script):
    assert read(script.PAGE) == script.page(), f"run {script.__file__}"


@pytest.mark.parametrize("text", fences("yaml"))
def test_each_config_in_the_docs_is_valid(text, tmp_path):
    config = check_config(MINIMAL | YAML(typ="safe").load(text), tmp_path / "judges.yaml")
    needs_nothing = config.corpus.name == "demo" and ".j2" not in text
    needs_more = {"recorded", "vllm", "function", "command"}
    if needs_nothing and not {judge.backend for judge in config.judges} & needs_more:
        assert prepare(config)[0].sample.drawn.any()


@pytest.mark.parametrize("code", fences("python"))
def test_each_program_in_the_docs_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings_table().to_csv("ratings.csv", index=False)
    exec(code, {})


@pytest.mark.parametrize("file", [file for file in PAGES if "```pycon" in read(file)], ids=relative)
def test_each_python_session_prints_what_it_shows(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    helpers = read(DOCS / "methods.md") if file.parent.name == "methods" else ""
    session = "\n".join(manual.fences(helpers + read(file), "pycon"))
    examples = doctest.DocTestParser().get_doctest(session, {}, file.name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert attempted and not failed


@pytest.mark.parametrize("file", [ROOT / "judges.yaml", *sorted(ROOT.glob("examples/**/*.yaml"))], ids=lambda f: f.name)
def test_each_example_is_a_valid_config(file):
    assert read_config(file).name


@pytest.mark.parametrize("file", [*ROOT.glob("*.md"), ROOT / "runs/README.md", *manual.PAGES], ids=relative)
def test_each_link_leads_somewhere(file):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(file)):
        assert_leads_somewhere(file.parent / target if target else file, anchor)


@pytest.mark.parametrize("file", manual.PAGES, ids=relative)
def test_each_file_of_the_repository_that_a_page_names_exists(file):
    named = re.findall(r"`((?:examples|scripts|benchmarks|tests|harness)/[\w./-]+)[` ]", prose(file))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_each_page_that_the_product_or_an_example_names_exists():
    patterns = ("harness/**/*.py", "harness/**/*.j2", "examples/**/*.y*ml", "examples/**/*.py", "*.yaml")
    text = " ".join(read(file) for pattern in patterns for file in ROOT.glob(pattern))
    named = set(re.findall(r"\b(docs/[\w/-]+\.md)#?([\w-]*)", text))
    assert named
    for path, anchor in named:
        assert_leads_somewhere(ROOT / path, anchor)


def test_the_navigation_and_the_front_page_list_every_page():
    navigation = re.findall(r"[\w/-]+\.md", read(ROOT / "mkdocs.yml"))
    assert sorted(navigation) == sorted(file.relative_to(DOCS).as_posix() for file in manual.PAGES)
    front = read(DOCS / "index.md")
    assert [name for name in navigation if "/" not in name and f"]({name})" not in front] == ["index.md"]


def test_the_site_builds_without_a_warning_and_loads_nothing_from_another_host(tmp_path):
    shutil.copytree(DOCS, tmp_path / "docs")
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    built = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert built.returncode == 0, built.stdout + built.stderr
    site = tmp_path / "site"
    assert "Krippendorff" in read(site / "search.json")
    for file in site.rglob("*.html"):
        assert re.findall(r"""<(?:link|script|img)\b[^>]*(?:href|src)=["']?(?:https?:)?//.*""", read(file)) == []


@pytest.mark.parametrize("file", sorted(DOCS.glob("methods/*.md")), ids=relative)
def test_each_method_has_the_same_parts_and_is_in_the_list_of_methods(file):
    for method in re.split("^## ", read(file), flags=re.M)[1:]:
        parts = re.findall(r"^\*\*(\w+)\.\*\*", method, re.M)
        assert parts == ["Purpose", "Formula", "Range", "Example", "Caveat", "Source"], method
        assert "```pycon" in method
        assert f"]({file.relative_to(DOCS).as_posix()}#{slug(method.splitlines()[0])})" in read(DOCS / "methods.md")


def test_the_worked_example_adds_a_metric_with_its_sentence_and_chart(tmp_path, monkeypatch):
    analysis, topic = ModuleType("harness.analyses.bias.ties"), ModuleType("harness.report.topics.ties")
    for module, code in zip((analysis, topic), manual.fences(read(DOCS / "extending.md"), "py"), strict=False):
        exec(code, vars(module))
        monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setattr(results, "ANALYSES", [*results.ANALYSES, analysis])
    monkeypatch.setattr(summary, "SECTIONS", [sections.ReportSection("Ties", [topic.subsections])])
    monkeypatch.chdir(tmp_path)
    config = {"judges": [{"name": "slot", "backend": "baseline", "prefers": "first"}], "bootstrap": {"replicates": 100}}
    audit = harness.run(MINIMAL | config | {"gates": [{"metric": "tie_share", "max": 0.5}]})
    assert "The tie_share of slot is 100%, and must be at most 50%." in audit.failed_gates[0]
    assert "slot calls a tie on over 30% of items" in (audit.folder / "report.html").read_text()
    assert (audit.folder / "charts/ties.svg").exists()
