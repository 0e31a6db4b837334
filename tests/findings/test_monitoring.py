"""Which rows of a changed source are new, and what the history retains."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from sievework.execution.executor import Executor, distribute_table
from sievework.findings.evaluation.evaluate import evaluate_rows
from sievework.findings.evaluation.sources import LabeledRows
from sievework.findings.evaluation.value_hashes import hash_values
from sievework.findings.monitoring.changes import MonitoredRun, monitor_findings
from sievework.frames.raw_rows import read_data
from tests.findings.churn import compute_plan, generate_customers

EARLIER = generate_customers(np.random.default_rng(0), 3000)
SAME = generate_customers(np.random.default_rng(1), 1500)
REMOVED = generate_customers(np.random.default_rng(2), 1500, effect=0)


@pytest.fixture
def run(tmp_path):
    """Analyze a version of the source, and store its history as a publication does."""

    def run_version(frame, label="churn", **settings):
        content = frame.to_csv(index=False)
        (path := tmp_path / "source.csv").write_text(content)
        raw_dataset = read_data(path, label, Executor())
        plan = compute_plan(raw_dataset, settings)
        monitored = MonitoredRun(
            tmp_path / "history", str(hash(content)), str(hash((content, label, str(settings)))), label
        )
        changes = monitor_findings(raw_dataset, plan, monitored)
        changes.history.write(monitored.history_file)
        return changes

    return run_version


def concatenate(*frames):
    return pd.concat(frames, ignore_index=True)


def to_categories(frame):
    """Few distinct rows, so that new rows equal earlier ones by chance."""
    return frame.drop(columns="charge").assign(tenure=np.where(frame["tenure"] < 24, "short", "long"))


def relabel(frame, count):
    return frame.assign(churn=frame["churn"].mask(frame.index < count, frame["churn"].map({"yes": "no", "no": "yes"})))


def has_passed(changes):
    return changes.check_findings()["no_finding_is_gone"].passed


def list_statuses(changes):
    return changes.present().tables["finding_changes"]["status"].to_pylist()


CHANGES = {
    "appended": lambda old, new: concatenate(old, new),
    "appended and shuffled": lambda old, new: concatenate(old, new).sample(frac=1, random_state=0).iloc[:, ::-1],
    "replaced": lambda old, new: new,
    "sliding window": lambda old, new: concatenate(old[1500:], new),
    "sliding window, newest first": lambda old, new: concatenate(new, old[:1500]),
    "added column": lambda old, new: concatenate(old, new).assign(extra=np.arange(4500) % 3),
    "removed column": lambda old, new: concatenate(old, new).drop(columns="region"),
    "rewritten column": lambda old, new: concatenate(old[1500:], new).assign(region="moved"),
}


@pytest.mark.parametrize("convert", [lambda frame: frame, to_categories], ids=["distinct rows", "repeated rows"])
@pytest.mark.parametrize("change", CHANGES)
def test_exactly_the_new_rows_are_evaluated(run, change, convert):
    plan = run(convert(EARLIER)).history.version.plan
    changes = run(CHANGES[change](convert(EARLIER), convert(REMOVED)))
    assert changes.comparison.new_row_count == len(REMOVED)
    expected = evaluate_rows(LabeledRows.from_raw(read_data(convert(REMOVED), "churn", Executor()), plan), plan)
    actual_row = changes.comparison.rows[0]
    if change == "appended and shuffled" and convert is to_categories:  # it may as well have been replaced
        assert "extended or replaced" in changes.comparison.warnings[0]
        actual_row = actual_row | {key: expected.rows[0][key] for key in ("rate_low", "rate_high")}
    assert actual_row == expected.rows[0]
    assert list_statuses(changes)[0] == "gone"
    assert not has_passed(changes)


def test_a_larger_replacement_of_few_distinct_rows_rarely_raises_the_alarm(run, tmp_path):
    """The difference of two independent samples varies far more than a sample of its size."""
    earlier = to_categories(EARLIER).drop(columns="region")
    plan = run(earlier).history.version.plan
    monitored = MonitoredRun(tmp_path / "history", "changed", "changed")

    def has_declined(seed):
        frame = to_categories(generate_customers(np.random.default_rng(seed), 3300))[earlier.columns]
        changes = monitor_findings(read_data(frame, "churn", Executor()), plan, monitored)
        return changes.comparison.rows[0]["status"] in ("gone", "weaker")

    assert sum(map(has_declined, range(1, 41))) <= 2


def test_a_few_rows_inserted_among_repeated_ones_are_not_a_replacement(run):
    run(to_categories(EARLIER))
    comparison = run(to_categories(concatenate(EARLIER, SAME[:100]).sample(frac=1, random_state=0))).comparison
    assert comparison.new_row_count == 100
    assert not comparison.warnings


def test_duplicates_and_late_labels_are_new_rows_and_a_new_export_makes_none(run):
    run(concatenate(EARLIER, SAME[:200].assign(churn=None)))
    exported = concatenate(EARLIER, SAME[:200], EARLIER[:7], SAME[200:201].assign(tenure=None))
    changes = run(exported.astype({"tenure": float}).assign(region=exported["region"].str.upper()))
    assert changes.comparison.new_row_count == 208
    assert list_statuses(changes)[0] == "holds"


def test_corrected_labels_are_not_evaluated_by_themselves(run):
    run(EARLIER)
    assert run(relabel(EARLIER, 20)).comparison is None
    assert run(concatenate(relabel(EARLIER, 200), SAME)).comparison.new_row_count == len(SAME)
    changes = run(concatenate(EARLIER, SAME))
    assert changes.comparison.new_row_count == 4500
    assert has_passed(changes)


def test_a_correction_or_a_removal_among_repeated_rows_makes_no_new_row(run):
    run(to_categories(EARLIER))
    remaining = EARLIER.drop(index=range(1000, 1010))
    assert run(to_categories(remaining)).comparison is None
    assert run(to_categories(relabel(remaining, 1))).comparison is None
    assert run(to_categories(concatenate(relabel(remaining, 20), SAME[:30]))).comparison.new_row_count == 30


def test_a_finding_is_new_unless_only_its_threshold_moved(run):
    run(EARLIER)
    changes = run(generate_customers(np.random.default_rng(3), 3000, second_effect=1.2).eval("tenure = tenure + 1"))
    table = changes.present().tables["finding_changes"].to_pandas()
    added = table["segment"][table["status"] == "new"]
    assert table["status"][0] == "holds"
    assert set(added.str.contains("region")) == {True}


def test_a_run_without_new_rows_raises_no_alarm_and_retains_the_comparison(run):
    assert list_statuses(run(EARLIER)) == []
    assert list_statuses(run(EARLIER, **{"significance.alpha": 1e-200})) == []
    run(EARLIER)
    frame = concatenate(EARLIER, REMOVED)
    assert not has_passed(run(frame))
    assert not has_passed(run(frame))  # as when a damaged asset is computed again
    for changes in (run(frame, seed=1), run(frame[::-1])):
        assert has_passed(changes)
        assert list_statuses(changes)[0] == "gone"
        assert " gone" in changes.check_findings()["no_finding_is_gone"].description
    notice = run(concatenate(frame, REMOVED), "contract")
    assert has_passed(notice)
    assert list_statuses(notice) == []
    first, second = notice.present().summary["changes"]["messages"]
    assert "the label was 'churn'" in first
    assert " gone" in second


def test_two_labels_without_a_name_are_not_compared(run, tmp_path):
    for name in ("churn", "contract"):
        EARLIER[name].to_csv(tmp_path / f"{name}.txt", index=False, header=False)
        changes = run(EARLIER[["tenure", "region", "charge"]], f"file:{tmp_path / name}.txt")
    assert changes.comparison.headline.startswith("Monitoring starts again: the label was 'file:")


def test_a_missing_column_or_a_damaged_history_is_reported_and_fails_nothing(run, tmp_path):
    run(EARLIER)
    changes = run(SAME.drop(columns="tenure"))
    assert list_statuses(changes)[0] == "undecided"
    assert "tenure" in changes.comparison.warnings[0]
    (tmp_path / "history").write_bytes(b"PAR1")
    assert "is damaged" in run(SAME).comparison.headline
    assert run(concatenate(SAME, REMOVED)).comparison.new_row_count == len(REMOVED)


def test_a_hash_depends_on_its_value_alone_and_never_changes():
    """Stored histories hold these hashes, so a change needs a new format."""
    numbers = ["1.0", "+1", "1e0", "-0", ".5", "5.", "inf", "NaN", None]
    hashes = hash_values(pa.array([*numbers, "TRUE", "NA", "Red"])).tolist()
    assert hashes[: len(numbers)] == hash_values(pa.array(numbers)).tolist()
    assert hashes[0] == hashes[1] == hashes[2] == hashes[9]
    assert hashes[7] == hashes[8] == hashes[10]
    assert (hashes[0], hashes[11]) == (1130765749674727135, 4336894837262972855)


def test_distributed_rows_give_the_local_comparison(run, tmp_path, spark, monkeypatch):
    plan = run(EARLIER).history.version.plan
    monitored = MonitoredRun(tmp_path / "history", "changed", "changed")
    raw_dataset = read_data(concatenate(EARLIER, REMOVED), "churn", Executor())
    expected = monitor_findings(raw_dataset, plan, monitored)
    monkeypatch.setattr("sievework.findings.monitoring.changes.collect_if_small", lambda rows, _: rows)
    actual = monitor_findings(replace(raw_dataset, rows=distribute_table(raw_dataset.rows, spark)), plan, monitored)
    assert actual.comparison.new_row_count == len(REMOVED)
    assert actual == expected
