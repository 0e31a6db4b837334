import shutil

from playwright.sync_api import expect

from sievework.report import index
from sievework.report.index import write_index
from tests.report.browsing import read_column


def render_index(results):
    write_index(results)
    return (results / "index.html").read_text()


def test_an_empty_home_has_an_index(tmp_path):
    assert "There are no results yet" in render_index(tmp_path / "results")
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["index.html"]


def test_only_reports_that_exist_are_linked(publish):
    (publish("销售+1") / "report.html").touch()
    publish(".half.draft")
    page = render_index(publish("unreported").parent)
    assert 'href="./%E9%94%80%E5%94%AE%2B1/report.html">销售+1</a>' in page
    assert page.count("/report.html") == 1
    assert "2 data sets" in page
    assert "half" not in page


def test_unreadable_results_do_not_block_the_others(publish):
    publish("newer", {"format": 2})
    (publish("damaged") / "summary.json").write_text("{")
    page = render_index(publish().parent)
    assert "run these again: damaged, newer." in page
    assert "1 data set with" in page


def test_the_index_follows_changes_made_while_it_is_written(publish, monkeypatch):
    removed, read_summary = publish("removed"), index.read_summary

    def change_then_read(directory):
        monkeypatch.undo()
        shutil.rmtree(removed)
        publish("added")
        return read_summary(directory)

    monkeypatch.setattr(index, "read_summary", change_then_read)
    page = render_index(removed.parent)
    assert "added" in page
    assert "removed" not in page


def test_a_study_is_shown_or_said_to_be_skipped(publish):
    summary = {"findings": {"trees": ["Gini <won>."]}, "skipped": {"complexity": "Too few data sets."}}
    row = {"dataset": ["shop"], "rows": [3], "difference": [-0.0125], "p_value": [None]}
    directory = publish("_studies", summary, criterion_study=row)
    (directory / "criterion_study.svg").write_text('<svg viewBox="0 0 300 150"/>')
    page = render_index(directory.parent)
    for part in ("0 data sets", "Gini &lt;won&gt;.", "Too few data sets.", "−1.25", 'width="400" height="200"'):
        assert part in page


def test_the_index_has_the_figures_of_the_report(publish, browser):
    dataset = {"rows": 8, "kind": "table", "features": ["a"], "classes": dict.fromkeys("abcd", 2)}
    accuracies = {"gini": 0.91, "entropy": 0.92, "majority_accuracy": 0.9, "chosen_accuracy": 0.92}
    trees = accuracies | {f"{name}_balanced_accuracy": 0.5 for name in ("entropy", "majority", "chosen")}
    summary = {
        "dataset": dataset | {"target_type": "number"},
        "significance": {"discoveries": 4000, "leading": {"count": 7}},
        "trees": trees | {"gini_balanced_accuracy": 0.6, "metric": "balanced_accuracy"},
    }
    publish("balanced", summary)
    page = browser.new_page()
    page.set_content(render_index(publish("earlier", {"dataset": dataset, "trees": accuracies}).parent))
    assert read_column(page, "Label") == ["numeric", "4 classes"]
    assert read_column(page, "Findings") == ["7", "–"]
    assert read_column(page, "Gini") == ["60.0%", "91.0%"]
    assert read_column(page, "Tree metric") == ["balanced accuracy", "accuracy"]


def test_the_filter_is_applied_after_back(publish, browser):
    for number in range(6):
        (directory := publish(f"shop{number}")).joinpath("report.html").touch()
    write_index(directory.parent)
    page = browser.new_page()
    page.goto((directory.parent / "index.html").as_uri())
    page.get_by_label("Filter by name").fill("shop3")
    page.get_by_role("link", name="shop3").click()
    page.wait_for_url(lambda url: "report.html" in url)
    page.go_back()
    expect(page.get_by_label("Filter by name")).to_have_value("shop3")
    expect(page.locator("tbody tr:not([hidden]) .link")).to_have_text(["shop3"])


def test_the_filter_matches_either_spelling_of_an_operator(publish, browser):
    names = ["a ≤ 1", "a <= 2", "a ≠ 3", "a != 4", "a ≥ 5", "a = 6"]
    directories = [publish(name) for name in names]
    page = browser.new_page()
    page.set_content(render_index(directories[0].parent))
    for query, expected in {"a<=": names[:2], "a ≤": names[:2], "A !=": names[2:4], "a>=5": names[4:5]}.items():
        page.get_by_label("Filter by name").fill(query)
        assert set(read_column(page, "Data set")) == set(expected)
