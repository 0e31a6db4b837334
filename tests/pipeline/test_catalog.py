import pytest

from resources.catalog.home_directory import HomeDirectory, sanitize_name, validate_name
from resources.catalog.registry import Catalog, DatasetRequest
from sievework.errors import InputError


@pytest.fixture
def catalog(tmp_path):
    home = HomeDirectory(tmp_path / "home")
    home.create()
    return Catalog(home)


def register_sources(catalog, *sources, **options):
    config = catalog.resolve(DatasetRequest([str(source) for source in sources], **options))
    catalog.save(config)
    return config


@pytest.mark.parametrize(
    "name", ["", "..", "../x", "a/b", "a\\b", "/etc", "a\n", ".hidden", "_studies", "a..b", "index.html", "x" * 81]
)
def test_a_name_cannot_leave_the_home_or_collide_with_its_files(catalog, name):
    with pytest.raises(InputError, match="cannot name a data set"):
        catalog.resolve(DatasetRequest(["a.csv"], name=name))


@pytest.mark.parametrize("text", ["default of credit card clients", "../..", "_x_", "鸢尾花" * 40, "a...b", "uci:53"])
def test_any_file_name_gives_a_valid_name(text):
    assert validate_name(sanitize_name(text))


def test_another_source_never_takes_over_a_name(catalog):
    names = [
        register_sources(catalog, path).name
        for path in ("/a/adult.data", "/a/adult.test", "/b/adult.test", "/a/adult.data")
    ]
    assert names == ["adult", "adult-test", "adult-2", "adult"]


def test_a_registered_name_keeps_its_source_and_settings(catalog):
    register_sources(catalog, "/a/iris.data", label="last", assignments=["significance.alpha=0.01"])
    config = register_sources(catalog, "iris", assignments=["seed=3"])
    assert (config.source.locations, config.source.label) == (("/a/iris.data",), "last")
    assert (config.settings.significance.alpha, config.settings.seed) == (0.01, 3)


def test_naming_the_source_again_drops_what_was_set_and_keeps_what_was_written(catalog):
    register_sources(catalog, "/a/iris.data", assignments=["significance.alpha=0.01", "patterns.min_count=5"])
    file = catalog.get_path("iris")
    file.write_text(file.read_text().replace("  min_count: 5", "  min_count: 7  # agreed") + "seed: 9\n")
    settings = register_sources(catalog, "/a/iris.data").settings
    assert (settings.significance.alpha, settings.patterns.min_count, settings.seed) == (0.05, 7, 9)
    assert "# agreed" in file.read_text()


def test_a_file_as_people_write_it(catalog):
    text = "\ufeff# mine\r\nsource: data/x.csv\r\nlabel: 5\r\npatterns:\r\nsignificance: {alpha: 1e-2}\r\n"
    catalog.get_path("x").write_bytes(text.encode())
    config = catalog.load("x")
    assert config.source.locations == (str(catalog.home.root / "data" / "x.csv"),)
    assert (config.source.label, config.settings.significance.alpha) == ("5", 0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a line such as"),
        ("source: [a", "not valid YAML"),
        ("source: a\nseed: 1\nseed: 2", "duplicate key"),
        ("source: a\nlabel: 2024-02-30", "not valid YAML"),
        ("source: s3://key:secret@bucket/a.csv", "may not hold a password"),
        ("source: a\nversion: 2", "has version 2"),
        ("source: a\nsignificanse: {}", "did you mean significance"),
    ],
)
def test_a_broken_file_is_named_with_its_cause(catalog, text, cause):
    catalog.get_path("x").write_text(text)
    with pytest.raises(InputError, match=rf"(?s)x\.yaml: .*{cause}"):
        catalog.load("x")


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("significance.alfa=0.1", r"unknown setting significance\.alfa \(did you mean alpha"),
        ("significance.alpha=1.5", r"significance\.alpha cannot be 1\.5: .*less than"),
        ("patterns.min_support=0", r"min_support cannot be 0: .*greater than 0"),
        ("patterns.min_count=few", r"min_count cannot be 'few': .*integer.*auto"),
        ("seed", "KEY=VALUE"),
        ("source=elsewhere", "unknown setting source"),
    ],
)
def test_a_bad_setting_is_refused_with_what_is_allowed(catalog, assignment, cause):
    with pytest.raises(InputError, match=cause):
        catalog.resolve(DatasetRequest(["a.csv"], assignments=[assignment]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rx = placebo", ["rx = placebo"]),
        ("room = Suite #12", ["room = Suite #12"]),
        ('site in {"a, b", c} and age in [30, 40)', ['site in {"a, b", c} and age in [30, 40)']),
        ('"x and y" = 1', ['"x and y" = 1']),
        ("[rx = placebo, age >= 60]", ["rx = placebo", "age >= 60"]),
        ("""["site in {a, b}", 'note = "a: b"']""", ["site in {a, b}", 'note = "a: b"']),
    ],
)
def test_hypotheses_are_saved_as_typed(catalog, text, expected):
    register_sources(catalog, "/a/trial.csv", assignments=[f"findings.hypotheses={text}"])
    assert list(register_sources(catalog, "trial").settings.findings.hypotheses) == expected
