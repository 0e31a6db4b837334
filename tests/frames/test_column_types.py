"""Each Arrow, polars and Spark type works in every call, or is refused by name."""

import datetime
import decimal
import gc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import sievework
from sievework.cleaning.api import prepare
from sievework.execution.executor import collect_table
from tests.support.pipeline import wait_until

BITS = np.random.default_rng(0).integers(2, size=80)
LABELS = np.where(BITS, "yes", "no")
WORDS = pa.array(np.where(BITS, "red", "blue"))
NUMBERS = pa.array(BITS + 2)
TIMES = pa.array(BITS * 3_600 + 10**9).cast(pa.timestamp("s"))
ARROW_COLUMNS = {
    **{str(kind): NUMBERS.cast(kind) for kind in (pa.int8(), pa.uint64(), pa.float16(), pa.float32())},
    **{str(kind): NUMBERS.cast(pa.int8()).cast(kind) for kind in (pa.decimal128(9, 2), pa.decimal256(50, 2))},
    **{str(kind): WORDS.cast(kind) for kind in (pa.string_view(), pa.large_string(), pa.binary(), pa.binary_view())},
    **{str(kind): TIMES.cast(kind) for kind in (pa.timestamp("ns", "Asia/Tokyo"), pa.timestamp("ms", "+05:30"))},
    **{str(kind): pa.array(BITS * 86_400_000).cast(kind) for kind in (pa.date64(), pa.duration("ms"))},
    "decimal32": pa.array(map(decimal.Decimal, NUMBERS.to_pylist()), pa.decimal32(5, 2)),
    "bool": pa.array(BITS > 0),
    "time": pa.array([datetime.time(8 + bit) for bit in BITS]),
    "uuid": pa.array([bytes([200 + bit] * 16) for bit in BITS], pa.uuid()),
    "run ends": pc.run_end_encode(WORDS),
    "dictionary with a null": pa.DictionaryArray.from_arrays(pa.array(BITS, pa.int8()), [None, "red"]),
    "dictionary with null indices": pa.DictionaryArray.from_arrays(pa.array(BITS * 0, mask=BITS == 0), ["red"]),
    "dictionary of views": WORDS.cast(pa.string_view()).dictionary_encode(),
    "dictionary of numbers": NUMBERS.dictionary_encode(),
    "two dictionaries": pa.chunked_array([WORDS[:1].dictionary_encode(), WORDS[1:].dictionary_encode()]),
}
POLARS_COLUMNS = {
    **{str(kind): pl.Series(NUMBERS).cast(kind) for kind in (pl.Int128, pl.UInt128, pl.Decimal(9, 2))},
    **{str(kind): pl.Series(WORDS).cast(kind) for kind in (pl.Categorical, pl.Enum(["red", "blue"]), pl.Binary)},
    "huge": pl.Series([2**100 + int(bit) for bit in BITS], dtype=pl.Int128),
}
ITEMS = [["tea", "jam"] if bit else ["tea"] for bit in BITS]
LIST_COLUMNS = {
    "list view": pa.array(ITEMS, pa.list_view(pa.string())),
    "list of views": pa.array(ITEMS, pa.large_list(pa.string_view())),
    "fixed size": pa.array([[1, 2 + bit] for bit in BITS], pa.list_(pa.int64(), 2)),
    "list of Int128": pl.Series([[1, 2 + int(bit)] for bit in BITS], dtype=pl.List(pl.Int128)),
}
SPARK_COLUMNS = {
    "zoned": "timestamp_seconds(1000000000 + 3600 * bit)",
    "naive": "cast(timestamp_seconds(1000000000 + 3600 * bit) as timestamp_ntz)",
    "day": "date_add(date'2020-01-01', bit)",
    "elapsed": "make_dt_interval(0, bit)",
    "money": "cast(bit + 0.5 as decimal(9, 2))",
    "single": "cast(bit + 0.1 as float)",
    "tiny": "cast(bit + 2 as tinyint)",
    "flag": "bit > 0",
    "bytes": "cast(y as binary)",
    "fixed": "cast(y as varchar(5))",
    "void": "null",
}


def build_frame(column, name="x"):
    frame_type = pl.DataFrame if isinstance(column, pl.Series) else pa.table
    return frame_type({name: column, "y" if name == "x" else "x": LABELS})


@pytest.mark.parametrize("name", ARROW_COLUMNS | POLARS_COLUMNS | LIST_COLUMNS)
def test_a_feature_of_each_type_predicts_the_label(name):
    frame = build_frame((ARROW_COLUMNS | POLARS_COLUMNS | LIST_COLUMNS)[name])
    assert prepare(frame, "y").schema.features[0].state_count == 2
    assert sievework.find_significant(frame, "y", permutations=20).summary["discoveries"] > 0
    results = sievework.analyze(frame, "y", ["findings"])
    assert results.match_findings(frame)["finding_0"].tolist() in ((BITS > 0).tolist(), (BITS == 0).tolist())


@pytest.mark.parametrize("name", [name for name in ARROW_COLUMNS | POLARS_COLUMNS if "null" not in name])
def test_a_label_of_each_type_has_two_classes(name):
    column = (ARROW_COLUMNS | POLARS_COLUMNS)[name]
    for dataset in (prepare(build_frame(column, "y"), "y"), prepare({"x": LABELS}, column)):
        assert sorted(dataset.schema.class_counts) == sorted(np.bincount(BITS))


@pytest.mark.parametrize(
    "column",
    [
        pl.Series([object()] * len(BITS), dtype=pl.Object),
        pa.array([(1, 2, 3)] * len(BITS), pa.month_day_nano_interval()),
        pa.array([{"a": 1}] * len(BITS)),
        pa.array([[("a", 1)]] * len(BITS), pa.map_(pa.string(), pa.int64())),
        pa.array([[[1]]] * len(BITS)),
    ],
)
def test_an_unsupported_type_is_refused_by_name(column):
    for call in (sievework.analyze, sievework.find_significant, sievework.measure_complexity):
        with pytest.raises(sievework.InputError, match="Column 'x'"):
            call(build_frame(column), "y")


def test_a_lazy_frame_is_collected_once_and_never_matched_by_position():
    batches = []
    frame = pl.LazyFrame({"key": range(len(BITS)), "x": WORDS, "y": LABELS})
    results = sievework.analyze(frame.map_batches(lambda batch: batches.append(batch) or batch), "y", ["findings"])
    assert len(batches) == 1
    assert results.match_findings(frame, keep="key").columns[0] == "key"
    for call in (lambda: prepare(frame, LABELS), lambda: results.match_findings(frame)):
        with pytest.raises(sievework.InputError, match="no fixed order"):
            call()


def test_a_label_under_a_multi_index_is_found():
    frame = pd.DataFrame({("size", "min"): BITS, ("size", "max"): BITS + 1, ("y", "first"): LABELS})
    for label in (("y", "first"), "y"):
        schema = prepare(frame, label).schema
        assert (schema.classes, len(schema.features)) == (("no", "yes"), 2)
    for label, message in (("size", "several columns"), (("y", "last"), "not a column")):
        with pytest.raises(sievework.InputError, match=message):
            prepare(frame, label)


def test_labels_are_matched_by_a_multi_index_of_rows():
    index = pd.MultiIndex.from_product([range(len(BITS) // 2), ["a", "b"]])
    labels = pd.Series(LABELS, index)
    for frame_index, aligned in (
        (index, labels[::-1]),
        (index, labels.to_dict()),
        (index, pd.Series(LABELS)),
        (None, labels),
    ):
        assert prepare(pd.DataFrame({"x": BITS}, frame_index), aligned).rows["label"].to_pylist() == BITS.tolist()


@pytest.mark.parametrize("positive_class", [True, 1.0, np.True_])
@pytest.mark.parametrize("labels", [BITS, BITS > 0, BITS * 1.0], ids=["integers", "booleans", "floats"])
def test_positive_class_may_be_any_equal_value(labels, positive_class):
    result = sievework.find_significant(
        {"x": WORDS}, labels, permutations=20, settings={"positive_class": positive_class}
    )
    assert result.leading["class"][0] in ("1", "True")


@pytest.fixture
def spark_frame(spark):
    options = {"spark.sql.session.timeZone": "America/New_York", "spark.sql.execution.arrow.useLargeVarTypes": "true"}
    previous = {key: spark.conf.get(key) for key in options}
    frame = spark.createDataFrame(pa.table({"bit": pa.array(BITS, pa.int32()), "y": LABELS})).coalesce(1)
    for key, value in options.items():
        spark.conf.set(key, value)
    yield frame
    for key, value in previous.items():
        spark.conf.set(key, value)


@pytest.mark.system
def test_each_spark_type_gives_the_result_of_its_arrow_table(spark_frame, monkeypatch):
    monkeypatch.setattr("sievework.cleaning.inference.sampling.MAX_SAMPLE_ROWS", 60)  # so that tasks parse the rows
    frame = spark_frame.selectExpr("y", *(f"{expression} as {name}" for name, expression in SPARK_COLUMNS.items()))
    actual, expected = (prepare(data, "y") for data in (frame, frame.toArrow()))
    assert actual.schema == expected.schema
    assert len(actual.schema.features) == len(SPARK_COLUMNS) - 1
    assert collect_table(actual.rows).to_pydict() == expected.rows.to_pydict()
    results = sievework.analyze(frame.select("zoned", "y"), "y", ["findings"])
    matches = results.match_findings(frame, keep="zoned").toArrow()
    assert matches["finding_0"].to_pylist() in ((BITS > 0).tolist(), (BITS == 0).tolist())
    for expression in ("make_ym_interval(bit)", "parse_json('1')", "map(1, 2)"):
        with pytest.raises(sievework.InputError, match="Column 'x'"):
            prepare(spark_frame.selectExpr("y", f"{expression} as x"), "y")


def test_a_spark_timestamp_has_the_hours_of_the_session(spark_frame):
    times = pd.date_range("2020-06-01 09:00", periods=40, freq="D", tz="America/New_York")
    frame = spark_frame.sparkSession.createDataFrame(pa.table({"sent": times.append(times + pd.Timedelta(hours=8))}))
    assert prepare(frame.coalesce(1)).schema.features[1].states == ("9", "17")


@pytest.mark.system
def test_spark_rows_survive_the_loss_of_cached_blocks_and_are_released(spark, monkeypatch):
    monkeypatch.setattr("sievework.cleaning.inference.sampling.MAX_SAMPLE_ROWS", 50)
    context = spark.sparkContext._jsc
    earlier_ids = set(context.getPersistentRDDs())
    frame = spark.createDataFrame(pa.table({"x": WORDS, "y": LABELS})).coalesce(1)
    dataset = prepare(frame, "y")
    expected = collect_table(dataset.rows)
    for identifier, rdd in context.getPersistentRDDs().items():
        if identifier not in earlier_ids:
            rdd.unpersist(True)
    assert collect_table(dataset.rows) == expected
    dataset = prepare(frame, "y")
    assert set(context.getPersistentRDDs()) - earlier_ids
    del dataset
    gc.collect()
    wait_until(lambda: set(context.getPersistentRDDs()) <= earlier_ids, timeout=30)
