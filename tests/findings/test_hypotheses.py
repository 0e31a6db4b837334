from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sievework import InputError, analyze, find_significant
from sievework.execution.executor import Executor
from sievework.findings.declarations import leading_findings
from sievework.findings.hypotheses import estimates
from sievework.frames.raw_rows import read_data
from sievework.settings import Settings
from sievework.step_runner import StepRunner
from tests.dependence.generators import generate_subjects
from tests.findings.helpers import draw_labels, generate_special_baskets, generate_special_frame
from tests.support.pipeline import write_table

INDEPENDENT = {"dependence.time_column": "none", "dependence.group_column": "none"}


def run_hypotheses(frame, *texts, **settings):
    return analyze(frame, "y", ["findings"], {"findings.hypotheses": texts} | settings)


def compute_tables(frame, *texts, **settings):
    """Without the checks of `analyze`, which take longer than the step."""
    parsed = Settings.from_dotted_keys({"findings.hypotheses": texts} | settings)
    runner = StepRunner(parsed, Executor(), read_source=partial(read_data, frame, "y"))
    return {name: table.to_pandas() for name, table in runner.compute(leading_findings).present().tables.items()}


def compute_tests(frame, *texts, **settings):
    return compute_tables(frame, *texts, **settings)["hypothesis_tests"]


@pytest.fixture(scope="module")
def trial():
    """A treatment whose effect is significant alone, but not among all conditions."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "patient_id": np.arange(600),
            "rx": np.repeat(["placebo", "drug"], 300),
            "age": rng.integers(20, 80, 600),
            "smoker": rng.integers(2, size=600),
            "unit": rng.choice(["Research and Development", "Sales", "Legal"], 600),
            "dose": [f"{dose:,} mg" for dose in rng.integers(500, 3000, 600)],
            "seen": (pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=600), "D")).strftime(
                "%m/%d/%Y"
            ),
            "y": np.repeat(["ill", "well", "ill", "well"], [52, 248, 28, 272]),
        }
    )
    return frame.sample(frac=1, random_state=0).assign(patient_id=np.arange(600))


@pytest.mark.parametrize("seed", range(6))
def test_a_printed_finding_selects_its_own_rows(seed):
    frame = (generate_special_frame if seed else generate_special_baskets)(np.random.default_rng(seed))
    tables = compute_tables(frame, **INDEPENDENT)
    findings, columns = tables["leading_findings"], tables["column_associations"].dropna(subset="condition")
    texts = [*findings["items"].map(" and ".join), *columns["condition"]]
    tests = compute_tests(frame, *texts, **INDEPENDENT).set_index("hypothesis").loc[texts]
    assert len(findings) > 2
    # The target is continuous, so only the same rows have the same mean.
    assert (
        tests[["count", "mean"]].to_numpy().tolist()
        == pd.concat([findings, columns])[["count", "mean"]].to_numpy().tolist()
    )


def test_other_ways_to_write_a_condition(trial):
    seen = pd.to_datetime(trial["seen"])
    expected = {
        "RX==Placebo AND age>60": (trial["rx"] == "placebo") & (trial["age"] > 60),
        "age ≤ 30": trial["age"] <= 30,
        "age in (30, 40]": trial["age"].between(31, 40),
        "age not in {30,31}": ~trial["age"].isin([30, 31]),
        "smoker = no and \"rx\" <> 'drug'": (trial["smoker"] == 0) & (trial["rx"] == "placebo"),
        "unit = Research and Development and age < 50": trial["unit"].str.startswith("R") & (trial["age"] < 50),
        "dose in [1,000 mg, 2,000 mg)": trial["dose"].str.startswith("1,"),
        "seen >= 03/04/2024": seen >= "2024-03-04",
        "weekday(seen) in {saturday, sunday}": seen.dt.day_of_week >= 5,
        "age is missing": trial["age"].isna(),
    }
    assert compute_tests(trial, *expected)["count"].tolist() == [mask.sum() for mask in expected.values()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rx = plasebo", "'plasebo' is not a value of 'rx'. Did you mean 'placebo'"),
        ("rx = drug and agee >= 60", "'agee' is not a column of the clean data. Did you mean 'age'"),
        ("age >= sixty", "'age' holds numbers, and 'sixty' is not one"),
        ("age = 60+", r"'60\+' is not one"),
        ("age => 60", "'> 60' is not one"),
        ("age in (30, 40)", "is not a set such as"),
        ("rx = drug or age > 60", "Only `and` joins conditions"),
        ("unit > Legal", "have no order"),
        ("y = ill", "it is the label"),
        ("patient_id < 9", r"cleaning dropped it \(identifier\)"),
        ("smoker = 1", "only columns of significance.adjust_for"),
        ("[age in [30, 40), rx = drug]", "put each in quotes"),
        ("print(1)", "is not a condition such as"),
    ],
)
def test_a_mistake_is_explained(trial, text, message):
    with pytest.raises(InputError, match=message):
        compute_tests(trial, text, **{"significance.adjust_for": ["smoker"]})


def test_quotes_resolve_a_text_with_two_meanings():
    frame = pd.DataFrame({"items": [["salt", "pepper"], ["salt and pepper"], ["salt", "pepper"], ["salt"]] * 10})
    frame["y"] = ["a"] * 20 + ["b"] * 20
    with pytest.raises(InputError, match="more than one meaning"):
        compute_tests(frame, "salt and pepper")
    tests = compute_tests(frame, '"salt" and "pepper"', '"salt and pepper"', "no pepper and salt")
    assert tests["count"].tolist() == [20, 10, 10]


def test_p_values_are_fishers_and_q_values_holms(trial):
    masks = {
        "rx = placebo": trial["rx"] == "placebo",
        "age < 30": trial["age"] < 30,
        "smoker = 1": trial["smoker"] == 1,
    }
    tests = compute_tests(trial, *masks)
    p_values = [stats.fisher_exact(pd.crosstab(mask, trial["y"])).pvalue for mask in masks.values()]
    assert tests["p_value"].tolist() == pytest.approx(p_values)
    assert tests.loc[0, ["rate", "other_rate", "q_value"]].tolist() == pytest.approx(
        [52 / 300, 28 / 300, 3 * p_values[0]]
    )
    assert estimates.adjust_by_holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize("shift", [-0.3, 0.3])
def test_a_mean_is_tested_in_both_directions(shift):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"arm": ["a", "b"] * 400, "y": 10 * rng.normal(np.tile([shift, 0], 400))})
    test = compute_tests(frame, "arm = a").iloc[0]
    welch = stats.ttest_ind(frame["y"][::2], frame["y"][1::2], equal_var=False)
    assert np.log(test["p_value"]) == pytest.approx(np.log(welch.pvalue), rel=0.05)
    assert [test["difference_low"], test["difference_high"]] == pytest.approx(welch.confidence_interval(), abs=0.03)
    assert f"Significantly {'higher' if shift > 0 else 'lower'}" in test["sentence"]


def test_the_interval_of_a_difference_of_rates_is_at_most_100_points():
    test = compute_tests(pd.DataFrame({"arm": ["a", "b"] * 20, "y": ["well", "ill"] * 20}), "arm = a").iloc[0]
    assert max(abs(test["difference_low"]), abs(test["difference_high"])) == 1


def test_the_choice_among_three_classes_is_corrected_for(trial):
    frame = trial.assign(y=trial["y"].where(trial["y"] == "ill", trial["unit"] == "Sales").astype(str))
    p_value = stats.fisher_exact([[52, 248], [28, 272]]).pvalue
    assert compute_tests(frame, "rx = drug").loc[0, ["class", "p_value"]].tolist() == [
        "ill",
        pytest.approx(3 * p_value),
    ]
    assert compute_tests(frame, "rx = drug", positive_class="ill")["p_value"][0] == pytest.approx(p_value)


def test_adjustment_can_reverse_the_direction():
    rng = np.random.default_rng(0)
    is_severe = rng.random(4000) < 0.5
    is_treated = rng.random(4000) < np.where(is_severe, 0.85, 0.15)
    labels = draw_labels(rng, 0.2 + 0.4 * is_severe - 0.1 * is_treated)
    frame = pd.DataFrame({"severe": is_severe, "treated": is_treated, "y": labels})
    assert "Significantly higher" in compute_tests(frame, "treated = true")["sentence"][0]
    test = compute_tests(frame, "treated = true", **{"significance.adjust_for": ["severe"]}).iloc[0]
    assert "Significantly lower at equal severe" in test["sentence"]
    assert test["difference_low"] < -0.1 < test["difference_high"] < 0


def test_the_uncertainty_comes_from_the_subjects():
    frame = generate_subjects(np.random.default_rng(0), size=30, prevalence=None)
    texts = [f"x{index} >= 0" for index in range(5)]
    assert compute_tests(frame, *texts, **INDEPENDENT)["significant"].any()
    assert not compute_tests(frame, *texts)["significant"].any()
    frame = generate_subjects(np.random.default_rng(0), size=30, between=-1.5)
    assert compute_tests(frame, *texts)["significant"].tolist() == [True, False, False, False, False]


def test_rows_beyond_the_sample_are_counted(trial, monkeypatch):
    expected = compute_tests(trial, "rx = placebo")
    monkeypatch.setattr(estimates, "MAX_SAMPLE_ROWS", 200)
    pd.testing.assert_frame_equal(compute_tests(trial, "rx = placebo"), expected)


def test_a_significant_hypothesis_comes_first_and_is_not_contradicted(trial):
    assert run_hypotheses(trial, "age < 50").summary["findings"]["significance"][2].startswith("No condition is")
    results = run_hypotheses(trial, "rx = placebo")
    first, *others = results.summary["findings"]["significance"]
    assert first.startswith("Hypothesis rx = placebo: y = ill in 17.3% of its 300 rows, against 9.3% of the other 300.")
    assert not any("No condition" in sentence for sentence in others)
    page = results.render_page("report.html")
    assert page.index("1 of 1 hypothesis") < page.index("No further finding") < page.index("The search adds no finding")
    assert "No significant finding" not in page
    assert f"<li>{first}" in results._repr_html_()


def test_a_single_stage_call_states_the_hypotheses():
    result = find_significant([["a"]] * 20 + [["b"]] * 20, [0] * 20 + [1] * 20, settings={"findings.hypotheses": ["a"]})
    assert any(sentence.startswith("Hypothesis a:") for sentence in result.findings)


def test_the_command_line_reports_a_mistake_before_other_stages_run(run_pipeline, tmp_path):
    source = write_table(tmp_path / "fruit.csv")
    run = run_pipeline(
        source, "--label", "outcome", "--set", "findings.hypotheses=colour = rde", home=tmp_path / "home"
    )
    assert run.status == 2
    assert "Did you mean 'red'?" in run.output
    assert "closed_patterns" not in run.output
    options = ["--label", "outcome", "--only", "findings", "--set", "findings.hypotheses=colour = red"]
    run = run_pipeline(source, *options, home=tmp_path / "home")
    assert f"Patterns associated with the class\n  {run.table('hypothesis_tests')['sentence'][0]}" in run.output
