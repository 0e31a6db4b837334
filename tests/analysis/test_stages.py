import pytest

from sievework.errors import InputError
from sievework.stages import STAGES, list_assets, parse_stages


@pytest.mark.parametrize("stages", [" rules, trees,", ["rules", "trees"], ("rules", "trees")])
def test_a_string_and_a_sequence_select_the_same_stages(stages):
    assert parse_stages(stages) == ["rules", "trees"]


@pytest.mark.parametrize("stages", [None, "", [], "clean,report"])
def test_no_name_or_report_selects_every_stage(stages):
    assert parse_stages(stages) == list(STAGES)


@pytest.mark.parametrize("stages", ["trees,magic", ["trees", "magic"]])
def test_an_unknown_stage_is_an_input_error(stages):
    with pytest.raises(InputError, match="no stage 'magic'"):
        parse_stages(stages)


def test_findings_need_no_mining_and_significance_selects_them():
    assert list_assets(["findings"]) == [
        "raw_dataset",
        "clean_dataset",
        "transactions",
        "leading_findings",
        "finding_changes",
        "contrast_findings",
    ]
    assert set(list_assets(["findings"])) < set(list_assets(["significance"]))
