"""The pages of two real runs, in a browser."""

import base64
import csv
import json
import random
from pathlib import Path
from xml.etree import ElementTree

import pytest

import sievework
from pipelines.definitions import create_io_manager
from pipelines.deployment import Deployment
from sievework.report.declarations import dataset_report
from sievework.report.export import export_results
from sievework.report.index import write_index
from sievework.stages import ASSET_STAGES, STAGES
from tests.report.browsing import find_clipped_numbers, read_column

COLUMNS = ["<b>bold</b>", "=1+1", '收入 "年"', "**x** [a](b)"]
VALUES = ["<script>alert(1)</script>", "=SUM(A1)", 'it\'s "高" &amp;', "<img src=x onerror=alert(1)>"]
LABEL, CLASSES = "</title>类别", ["</svg><i>甲", "=乙 $x$"]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def special_character_run(run_pipeline, home):
    """Each column follows the one before it, and the class follows the first."""
    rng, rows = random.Random(0), []
    for _ in range(800):
        codes = [rng.randrange(4)]
        while len(codes) < len(COLUMNS):
            codes.append(codes[-1] if rng.random() < 0.8 else rng.randrange(4))
        rows.append([*(VALUES[code] for code in codes), CLASSES[(codes[0] + (rng.random() < 0.1)) % 2]])
    source = write_csv(home / "special-characters.csv", [[*COLUMNS, LABEL], *rows])
    run = run_pipeline(source, "--label", "last", "--set", "trees.depth=3", home=home)
    assert run.status == 0, run.output
    return run


@pytest.fixture(scope="module")
def noise(run_pipeline, home):
    rng = random.Random(1)
    rows = [[*rng.choices("abc", k=6), rng.choice(["yes", "no"])] for _ in range(500)]
    source = write_csv(home / "noise.csv", [[*(f"column{n}" for n in range(6)), "class"], *rows])
    run = run_pipeline(source, "--set", "trees.depth=3", home=home)
    assert run.status == 0, run.output
    return run


@pytest.fixture
def visit(special_character_run, noise, browser):
    """Open a page with every section expanded. It must fetch nothing, raise no dialog and log nothing."""
    page, errors, visited = browser.new_page(), [], set()
    page.on("request", lambda request: request.url.startswith(("data:", *visited)) or errors.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda error: errors.append(str(error)))

    def visit(path):
        visited.add(path.as_uri())
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        return page

    yield visit
    page.close()
    assert errors == []


def test_users_text_stays_text_everywhere(special_character_run, visit, home, tmp_path):
    page = visit(special_character_run.directory / "report.html")
    text = page.inner_text("body")
    assert [name for name in (*COLUMNS, *VALUES, LABEL, *CLASSES) if name not in text] == []
    assert page.locator("script").count() == 1
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")

    sources = page.evaluate("[...document.images].map(image => image.src)")
    charts = [ElementTree.fromstring(base64.b64decode(source.partition(",")[2])) for source in sources]
    assert {element.text for chart in charts for element in chart.findall(".//{*}text")} >= {*COLUMNS, LABEL, *CLASSES}

    exported = {
        path.name: path
        for kind in ("csv", "json")
        for path in export_results(special_character_run.directory, kind, tmp_path)
    }
    loaded = sievework.load_results("special-characters", home).tables["clean_dataset"]
    assert json.loads(exported["clean_dataset.json"].read_bytes()) == loaded.to_dict("records")
    assert (set(loaded[COLUMNS[2]]), set(loaded[LABEL])) == (set(VALUES), set(CLASSES))
    cells = set()
    for path in tmp_path.glob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells.update(cell for row in csv.reader(file) for cell in row)
    assert cells >= {f"'{name}" if name[0] == "=" else name for name in (*COLUMNS, *VALUES, *CLASSES)}
    assert not any(cell.startswith("=") for cell in cells)

    dot, bif = ((special_character_run.directory / f"network.{suffix}").read_text("utf-8") for suffix in ("dot", "bif"))
    assert all(json.dumps(name, ensure_ascii=False) in dot for name in (*COLUMNS, LABEL))
    comments = [json.loads(line.removeprefix("  //")) for line in bif.splitlines() if line.startswith("  //")]
    states = {comment["name"]: set(comment["states"]) for comment in comments}
    assert states == {key: set(VALUES) for key in COLUMNS} | {LABEL: set(CLASSES)}


def test_the_report_opens_with_the_four_answers(special_character_run, visit):
    page = visit(special_character_run.directory / "report.html")
    summary = special_character_run.summary
    findings, overlap, trees, network = page.locator(".answer").all_inner_texts()
    assert f"{summary['significance']['leading']['count']} finding" in findings
    assert f"Here it is {summary['complexity']['overlap']:.2f}" in overlap
    assert f"{summary['trees']['gini']:.1%} and {summary['trees']['entropy']:.1%}" in trees
    assert f"{len(summary['network']['arcs'])} direct links" in network
    assert f"{LABEL} is linked to {COLUMNS[0]}" in network
    assert page.locator("dfn").all_inner_texts() == ["Overlap", "AUC", "Gini", "entropy", "accuracy", "arc"]


def test_tables_sort_as_numbers_and_return_to_their_order(special_character_run, visit):
    table_view = visit(special_character_run.directory / "report.html").locator("[data-table=significant_patterns]")
    assert len(read_column(table_view, "Rows")) == 10
    table_view.get_by_role("button", name="Show all").click()
    counts = (
        special_character_run.table("significant_patterns").sort_values("redundant", kind="stable")["count"].tolist()
    )
    for expected in (sorted(counts, reverse=True), sorted(counts), counts):
        table_view.get_by_role("button", name="Rows").click()
        assert list(map(int, read_column(table_view, "Rows"))) == expected


def test_tables_filter_by_item_and_class(special_character_run, visit):
    table_view = visit(special_character_run.directory / "report.html").locator("[data-table=significant_patterns]")
    table_view.get_by_role("button", name="Show all").click()
    table_view.get_by_label("Filter by item").fill(COLUMNS[2])
    table_view.get_by_label("Class").select_option(CLASSES[1])
    table = special_character_run.table("significant_patterns").sort_values("redundant", kind="stable")
    has_item = table["shortest"].map(lambda items: any(COLUMNS[2] in item for item in items))
    expected = table[has_item & (table["class"] == CLASSES[1])]["count"].tolist()
    assert 0 < len(expected) < has_item.sum() < len(table)
    assert list(map(int, read_column(table_view, "Rows"))) == expected
    table_view.get_by_label("Filter by item").fill(f"{COLUMNS[2]}=")
    assert list(map(int, read_column(table_view, "Rows"))) == expected
    table_view.get_by_label("Filter by item").fill(f"{COLUMNS[2]}; no such item")
    assert table_view.get_by_role("status").inner_text().startswith(f"0 of {len(table)} rows match")


def test_noise_is_called_nothing_and_a_cut_table_says_so(noise, visit):
    page = visit(noise.directory / "report.html")
    assert page.locator(".headline").first.inner_text() == "No significant finding"
    assert noise.summary["findings"]["significance"][1] in page.inner_text("#findings")  # what could have been missed
    assert page.locator(".caution").count() == 0
    assert "Leading findings" not in page.inner_text("main")
    assert "do not rely on its rules" in page.inner_text("#trust")
    patterns = page.locator("[data-table=representative_patterns]")
    assert patterns.locator("tbody tr").count() == 300
    assert f"cut to 300 of {noise.summary['patterns']['representative']:,} rows" in patterns.inner_text()


@pytest.fixture
def visit_changed(home, visit, tmp_path):
    """The report of `special_character_run`, made again from its stored records with another summary."""

    def visit_changed(summary):
        io_manager = create_io_manager(Deployment.from_environment(home))
        outputs = io_manager.resolve_dataset(io_manager.catalog.datasets.load("special-characters")).list_usable()
        records = {
            asset: stored.record for asset, stored in outputs.items() if ASSET_STAGES[asset] not in summary["skipped"]
        }
        (tmp_path / "report.html").write_text(dataset_report.function(summary, records).html, "utf-8")
        return visit(tmp_path / "report.html")

    return visit_changed


def test_weak_evidence_is_flagged_on_the_first_screen(special_character_run, visit_changed):
    summary, warnings = (
        special_character_run.summary,
        ("borderline finding", "evidence is weak", "Only very frequent patterns"),
    )
    text = visit_changed(summary).inner_text("main")
    assert not any(warning in text for warning in warnings)
    summary["significance"]["leading"]["alpha"] = 2 * special_character_run.table("leading_findings")["q_value"].min()
    summary["significance"]["min_count"] = 400
    text = visit_changed(summary).inner_text("main")
    assert all(warning in text for warning in warnings)


def test_skipped_stages_give_their_reason_and_a_failed_check_comes_first(special_character_run, visit_changed):
    summary = special_character_run.summary
    for stage in ("significance", "complexity", "trees"):
        del summary[stage], summary["findings"][stage]
        summary["skipped"][stage] = f"No label for {stage}."
    summary["dataset"] |= {"label": None, "classes": {}}
    summary["checks"][-1] |= {"passed": False, "severity": "error", "description": "A recount differs."}
    page = visit_changed(summary)
    assert page.locator("main > :first-child").inner_text().startswith("A check of these results failed")
    assert "Failed. A recount differs." in page.inner_text("#trust")
    assert page.locator(".skipped p").all_inner_texts() == [f"Not answered. {r}" for r in summary["skipped"].values()]
    assert f"{summary['rules']['productive']:,} rules" in page.locator(".answer").first.inner_text()
    assert page.locator("nav a").all_inner_texts() == ["Data", "Rules", "Network", "Reproduce"]


def test_the_manual_names_every_key_and_table(special_character_run):
    manual, summary = (
        (Path(__file__).parents[2] / "docs" / "results.md").read_text("utf-8"),
        special_character_run.summary,
    )
    sections = [section for section in summary.values() if isinstance(section, dict)]
    keys = {key for section in sections for key in section} - set(STAGES)
    tables = {path.stem for path in special_character_run.directory.glob("*.parquet")}
    assert [name for name in keys | tables if f"`{name}`" not in manual] == []


def test_the_index_compares_the_data_sets(special_character_run, visit, home):
    write_index(home / "results")
    page = visit(home / "results" / "index.html")
    table_view = page.locator("[data-table=datasets]")
    assert read_column(table_view, "Findings") == ["0", str(len(special_character_run.table("leading_findings")))]
    assert (
        table_view.get_by_role("link", name="special-characters").evaluate("a => a.href")
        == f"{special_character_run.directory.as_uri()}/report.html"
    )


@pytest.mark.parametrize("width", [340, 390, 800, 1280])
def test_nothing_overflows(special_character_run, visit, width):
    page = visit(special_character_run.directory / "report.html")
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert width == 800 or find_clipped_numbers(page) == []  # on a tablet, a wide table scrolls


def test_sort_buttons_are_large_enough_to_tap_and_the_report_links_to_the_index(special_character_run, visit):
    page = visit(special_character_run.directory / "report.html")
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.locator("th button").first.bounding_box()["height"] >= 44
    index_uri = (special_character_run.directory.parent / "index.html").as_uri()
    assert page.get_by_role("link", name="All data sets").evaluate("a => a.href") == index_uri
