"""Findings on sets of categories, on a 0/1 column and on a category beyond the hundredth are matched in new rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.findings.helpers import analyze_column
from tests.support.cli import invoke_cli
from tests.support.results import publish_results

RNG = np.random.default_rng(0)
SUBSET = ["north, upper", '"south"', "02139"]
REGIONS = RNG.choice([*SUBSET, "east", *(f"region {number}" for number in range(26))], 4000)
FLAGS = RNG.integers(2, size=4000)
SHOPS = np.repeat([f"shop {number}" for number in range(151)], [60] * 150 + [40])

# The analyzed column, the rows with a raised rate, the finding's operator, and new values with their matches.
CASES = {
    "in": (REGIONS, np.isin(REGIONS, SUBSET), "in", {"NORTH, upper": True, "2139": True, "east": False, None: False}),
    "binary": (FLAGS, FLAGS == 1, "==", {"True": True, "1.0": True, "false": False, "0": False, None: False}),
    "rare": (SHOPS, SHOPS == "shop 150", "==", {"Shop 150": True, "shop 149": False}),
}


@pytest.mark.parametrize("case", CASES)
def test_new_rows_match_in_a_frame_and_in_a_file(case, tmp_path):
    values, is_raised, operator, expected = CASES[case]
    results = analyze_column(values, is_raised)
    assert [condition["operator"] for condition in results.tables["leading_findings"]["conditions"][0]] == [operator]
    assert results.match_findings({"x": values})["finding_0"].tolist() == is_raised.tolist()

    new_rows = pd.DataFrame({"x": list(expected), "note": "new"})
    assert results.match_findings(new_rows)["finding_0"].tolist() == list(expected.values())
    publish_results(tmp_path, results)
    new_rows.to_csv(tmp_path / "new.csv", index=False)
    run = invoke_cli(tmp_path, "apply", "data", tmp_path / "new.csv", "--output", tmp_path / "matches.csv")
    assert pd.read_csv(tmp_path / "matches.csv")["finding_0"].tolist() == list(expected.values()), run.output


def test_a_negated_set_matches_other_categories_but_no_missing_value():
    results = analyze_column(REGIONS, np.isin(REGIONS, SUBSET))
    negated = replace(results, files={"findings.json": results.files["findings.json"].replace(b'"in"', b'"not in"')})
    matches = negated.match_findings({"x": ["2139", "NORTH, upper", "East", "region 1", "overseas", None, "east"]})
    assert matches["finding_0"].tolist() == [False, False, True, True, True, False, True]
