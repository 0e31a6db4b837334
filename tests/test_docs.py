"""The manual's snippets and commands run, its links lead somewhere, and its settings page is current."""

import doctest
import json
import re
import shlex
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import pytest

import sievework
from pipelines.api_page import render_api_page
from pipelines.cli.main import main
from pipelines.settings_page import render_settings_page
from sievework.report.results import Results
from tests.reading.helpers import Handler
from tests.support.cli import invoke_cli
from tests.support.pipeline import write_table

PROJECT = Path(__file__).parents[1]
PAGES = [PROJECT / "README.md", PROJECT / "CONTRIBUTING.md", *sorted((PROJECT / "docs").rglob("*.md"))]


def find_code_blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def find_commands(block):
    lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
    return [words[1:] for words in lines if words and Path(words[0]).name == "sievework"]


def parametrize_pages(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(PROJECT)))


def find_languages(page):
    return {language for language, text in find_code_blocks(page) if language == "python" or find_commands(text)}


def run_code_blocks(page, home):
    namespace = {}
    for language, text in find_code_blocks(page):
        if language == "python":
            exec(compile(text, str(page), "exec"), namespace)
            continue
        for arguments in find_commands(text):
            if arguments[0] != "ui":  # it serves until stopped, and has a test of its own
                run = invoke_cli(home, *arguments)
                assert run.status == 0, run.output


@pytest.fixture
def home(tmp_path, monkeypatch, spark):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SIEVEWORK_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def example_sources(home, data, monkeypatch):
    """The files that the manual's commands name, and a local server in UCI's place."""
    for file in (data / "uci" / "adult").iterdir():
        Path(file.name).symlink_to(file)
    write_table(Path("iris.csv"), label="species")
    sales = (f"c{line % 30},2024-05-0{line % 4 + 1},p{line * line % 11}\n" for line in range(600))
    Path("sales.csv").write_text("customer,date,product\n" + "".join(sales))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.replies, server.requests = {}, []
        for number in (2, 53, 73):
            address = f"/static/public/{number}/data.csv"
            reply = {"repository_url": f"/dataset/{number}/x", "data_url": address, "target_col": ["outcome"]}
            reply["variables"] = []
            server.replies[f"/api/dataset?id={number}"] = [json.dumps({"status": 200, "data": reply}).encode()]
            server.replies[address] = [write_table(Path("served.csv"), seed=number).read_bytes()]
        monkeypatch.setenv("SIEVEWORK_UCI_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()


@parametrize_pages([page for page in PAGES if find_languages(page) == {"python"}])
def test_snippets_run(page, home):
    run_code_blocks(page, home)


@pytest.mark.system
@parametrize_pages([page for page in PAGES if "sh" in find_languages(page)])
def test_commands_run(page, home, example_sources):
    run_code_blocks(page, home)


@parametrize_pages([page for page in PAGES if "sh" in find_languages(page)])
def test_commands_are_understood(page):
    for language, text in find_code_blocks(page):
        for name, *arguments in find_commands(text) if language == "sh" else ():
            assert main.commands[name].make_context(name, arguments).params


def test_links_lead_to_files():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_settings_page_is_current():
    assert (PROJECT / "docs" / "settings.md").read_text() == render_settings_page(), "run `make reference-pages`"


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for cell in json.loads((PROJECT / "examples" / "analyze.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), namespace)
    assert min(namespace["held_out_rates"]) > 0.7


def test_the_api_page_is_current():
    assert (PROJECT / "docs" / "api.md").read_text() == render_api_page(), "run `make reference-pages`"


@pytest.mark.parametrize("function", [sievework.analyze, Results.match_findings, Results.evaluate_findings])
def test_docstring_examples_run(function):
    (example,) = doctest.DocTestFinder().find(function)
    assert doctest.DocTestRunner().run(example).failed == 0
