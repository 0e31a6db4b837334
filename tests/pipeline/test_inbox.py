"""Files that leave the inbox, and homes that are moved or copied."""

import shutil

import pytest

from assets.support.options import DATASETS
from pipelines.instance import open_instance
from resources.catalog.home_directory import HomeDirectory
from resources.catalog.registry import Catalog, DatasetRequest
from tests.support.pipeline import evaluate_schedule, read_statuses, write_table


@pytest.fixture
def source(deployment):
    return write_table(deployment.home.inbox / "fruit.csv", 30, label="class")


def test_configure_is_refused_once_the_file_has_left_the_inbox(client, catalog, source, tmp_path):
    catalog.register(DatasetRequest([str(source)]))
    moved = source.rename(tmp_path / "fruit.csv")
    run = client.launch_op("configure_dataset", "configure", name="fruit", seed=1)
    assert run.is_failure
    assert "has left the inbox" in client.list_errors(run)[0]["message"]
    assert catalog.load("fruit").settings.seed == 0
    assert client.launch_op("configure_dataset", "configure", name="fruit", seed=1, source=str(moved)).is_success


def test_deleting_a_file_that_was_never_analysed_removes_its_data_set(deployment, catalog, source, tick):
    assert tick() + tick() + tick() == ["fruit"]
    source.unlink()
    assert tick() + tick() + tick() == []
    with open_instance(deployment) as instance:
        assert instance.get_dynamic_partitions(DATASETS.name) == catalog.list_names() == []


def test_a_list_of_inbox_files_counts_as_a_setting_and_is_not_removed_automatically(catalog, source):
    second_source = write_table(source.with_name("more-fruit.csv"), 30, label="class")
    assert catalog.register(DatasetRequest([str(source)])).has_only_source
    assert not catalog.register(DatasetRequest([str(source), str(second_source)])).has_only_source


def test_its_settings_are_kept_if_it_has_any_and_no_run_starts_until_it_returns(deployment, catalog, source, tick):
    catalog.register(DatasetRequest([str(source)], label="shape"))
    assert tick() + tick() + tick() == ["fruit"]
    source.unlink()
    assert tick() + tick() + tick() == []
    assert evaluate_schedule(deployment) == {}
    assert read_statuses(deployment.home.root) == {"fruit": "none; its source has left the inbox"}
    write_table(source, 40)
    assert tick() + tick() + tick() == ["fruit"]
    assert catalog.load("fruit").source.label == "shape"


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("is_saved_as_absolute", [False, True])
def test_a_moved_or_copied_home_reads_its_own_inbox(catalog, source, tmp_path, relocate, is_saved_as_absolute):
    catalog.register(DatasetRequest([str(source)]))
    if is_saved_as_absolute:
        catalog.get_path("fruit").write_text(f"version: 1\nsource: {source}\n")
    home = HomeDirectory(tmp_path / "new")
    relocate(catalog.home.root, home.root)
    assert Catalog(home).load("fruit").source.locations == (str(home.inbox / "fruit.csv"),)


def test_another_directory_named_inbox_is_read_as_given(catalog, source, tmp_path):
    (tmp_path / "inbox").mkdir()
    other_source = str(write_table(tmp_path / "inbox" / source.name))
    catalog.register(DatasetRequest([other_source]))
    assert catalog.load("fruit").source.locations == (other_source,)


@pytest.mark.parametrize("is_saved_as_absolute", [False, True])
def test_a_command_may_name_the_inbox_of_another_home(catalog, source, tmp_path, is_saved_as_absolute):
    catalog.register(DatasetRequest([str(source)]))
    if is_saved_as_absolute:
        catalog.get_path("fruit").write_text(f"version: 1\nsource: {source}\n")
    other = Catalog(HomeDirectory(tmp_path / "other"))
    other.home.create()
    own_source = str(write_table(other.home.inbox / source.name, 20))
    other.register(DatasetRequest([str(source)]))
    assert other.load("fruit").source.locations == (str(source),)
    catalog.home.root.rename(tmp_path / "unmounted")
    assert other.load("fruit").source.locations == (str(source),)
    assert other.register(DatasetRequest([own_source], name="fruit")).has_only_source


def test_a_written_path_may_name_the_inbox_of_another_home(catalog, source, tmp_path):
    catalog.register(DatasetRequest([str(source)]))
    other = Catalog(HomeDirectory(tmp_path / "other"))
    other.home.create()
    write_table(other.home.inbox / source.name, 20)
    other.get_path("fruit").write_text(f"source: {source}\n")
    assert other.load("fruit").source.locations == (str(source),)
