"""What enters an asset's data version, and that it can read nothing else."""

import shutil

import pytest

from assets.support import options
from sievework.settings import Settings
from sievework.stages import STAGES
from sievework.utils import source_hash


@pytest.fixture
def source_copy(tmp_path, monkeypatch):
    for package in ("assets", "resources", "sievework"):
        shutil.copytree(source_hash.PROJECT_ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("*.pyc"))
    for module in (options, source_hash):
        monkeypatch.setattr(module, "PROJECT_ROOT", tmp_path)
    # Bypass the caches, which hold the versions of the real source.
    monkeypatch.setattr(options, "hash_import_closure", source_hash.hash_import_closure.__wrapped__)
    return tmp_path


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("sievework/report/templates/style.css", {"report"}),
        ("sievework/network/search/hill_climb.py", {"network"}),
        ("sievework/trees/declarations.py", {"trees"}),
        ("resources/uci.py", {"clean"}),
        ("sievework/execution/executor.py", set(STAGES)),
    ],
)
def test_a_source_change_alters_the_code_version_of_the_stages_that_use_it(source_copy, path, expected):
    compute_code_version = options.compute_code_version.__wrapped__
    before = {stage: compute_code_version(stage) for stage in STAGES}
    with (source_copy / path).open("a") as file:
        file.write("\n")
    assert {stage for stage in STAGES if compute_code_version(stage) != before[stage]} == expected


def test_restricted_settings_hold_only_the_declared_keys():
    settings = Settings.parse(seed=3, patterns={"min_count": 7})
    restricted = settings.restrict_to(["seed", "patterns.min_count", "trees"])
    assert (restricted.seed, restricted.patterns.min_count, restricted.trees) == (3, 7, settings.trees)
    for model, name in ((restricted, "network"), (restricted.patterns, "tolerance")):
        with pytest.raises(AttributeError, match=name):
            getattr(model, name)
    assert settings.patterns.tolerance == 0.05
