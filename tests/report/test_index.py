import shutil

from sievework.report import index
from sievework.report.index import write_index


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
