import json
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sqlglot import exp, parse

from sievework import InputError, analyze
from sievework.findings.sql.dialects import get_dialect
from sievework.findings.sql.predicates import SqlTranslator
from tests.findings.helpers import SPECIAL_TEXTS, generate_special_baskets
from tests.findings.sql_cases import SPECIAL_NAME, assert_same_rows, build_case, build_matcher
from tests.support.cli import invoke_cli

INDEPENDENT = {"dependence.time_column": "none", "dependence.group_column": "none"}


def to_table(frame):
    """NaN stays NaN."""
    table = pa.Table.from_pandas(frame.assign(id=range(len(frame))), preserve_index=False)
    for name in frame.select_dtypes(float):
        table = table.set_column(table.column_names.index(name), name, pa.array(frame[name].to_numpy()))
    return table


def connect_duckdb(frame):
    connection = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'Asia/Tokyo'")
    connection.register("source", to_table(frame))
    return lambda query: connection.execute(query).fetchall()


def connect_spark(spark, frame):
    """A time without a zone is a TIMESTAMP_NTZ."""
    from pyspark.sql.pandas.types import from_arrow_schema

    table = to_table(frame)
    schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
    spark.createDataFrame(table, schema).createOrReplaceTempView("source")
    return lambda query: spark.sql(query).collect()


@pytest.fixture(scope="module")
def basket_results():
    return analyze(generate_special_baskets(np.random.default_rng(0)), "y", ["findings"])


def test_duckdb_selects_the_rows_of_match_findings():
    frame, matcher = build_case()
    assert_same_rows(matcher, frame, "duckdb", connect_duckdb(frame))


def test_spark_selects_the_rows_of_match_findings(spark):
    frame, matcher = build_case()
    # Spark is slow to compile so many predicates, and every third still covers each column.
    assert_same_rows(
        matcher.model_copy(update={"findings": matcher.findings[2::3]}), frame, "spark", connect_spark(spark, frame)
    )


def test_columns_that_were_text_may_have_their_proper_types():
    frame, matcher = build_case()
    typed = frame.assign(
        euros=frame["float"].round(3),
        dollars=frame["sentinel"],
        dotted=frame["day"],
        american=frame["naive"],
        order_date=frame["day"],
        ship_date=frame["day"],
        flag=frame["boolean"],
        boolean=frame["flag"],
    )
    assert_same_rows(matcher, typed, "duckdb", connect_duckdb(typed))


def test_a_csv_file_may_have_the_types_that_duckdb_infers(tmp_path):
    frame = build_case()[0][["answer", "utc", "dollars", "dotted", "flag"]]
    frame.to_csv(tmp_path / "source.csv", index_label="id")
    run_query = connect_duckdb(frame)
    table = f"read_csv('{tmp_path / 'source.csv'}')"
    assert run_query(f"SELECT typeof(answer), typeof(utc) FROM {table}")[0] == ("BOOLEAN", "TIMESTAMP WITH TIME ZONE")
    matcher = build_matcher(frame, INDEPENDENT)
    assert "hour(utc)" in [column.name for column in matcher.columns]
    assert_same_rows(matcher, frame, "duckdb", lambda query: run_query(f"WITH source AS (FROM {table}) {query}"))


def test_baskets_are_an_array_or_a_column_for_each_item(basket_results, spark):
    matcher = basket_results.load_matcher()
    assert {condition.operator for conditions in matcher.findings for condition in conditions} == {
        "contains",
        "does not contain",
    }
    baskets = generate_special_baskets(np.random.default_rng(1), 60)["items"]
    lists = pd.DataFrame({"cart": [None, [], *([f" {item.upper()}" for item in basket] for basket in baskets)]})
    assert_same_rows(matcher, lists, "duckdb", connect_duckdb(lists), items_column="cart")
    assert_same_rows(matcher, lists, "spark", connect_spark(spark, lists), items_column="cart")
    flags = pd.DataFrame({item: [item in basket for basket in baskets] for item in SPECIAL_TEXTS})
    for frame in (flags, flags * 2):
        assert_same_rows(matcher, frame, "duckdb", connect_duckdb(frame), items_column=None)


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_names_and_values_stay_text_in_the_other_dialects(dialect):
    _, matcher = build_case()
    findings = tuple(conditions for conditions in matcher.findings if conditions[0].column == SPECIAL_NAME)
    predicates = SqlTranslator(
        matcher.model_copy(update={"findings": findings}), get_dialect(dialect)
    ).list_predicates()
    (tree,) = parse(f"SELECT {', '.join(predicates)}", dialect)
    assert {".".join(part.name for part in column.parts) for column in tree.find_all(exp.Column)} == {SPECIAL_NAME}
    literals = {literal.name.lower() for literal in tree.find_all(exp.Literal)}
    assert literals >= {text.lower() for text in SPECIAL_TEXTS}


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ([f"{number} {'kg' if number % 2 else 'g'}" for number in range(60)], "it mixes units"),
        (["<0.5", *(f"{number}.5" for number in range(59))], "numbers of the form '<1.1'"),
        ([f"{number % 9}:{number:02}:00" for number in range(60)], "times are read as numbers"),
        ([f"{day} March {year}" for day in range(10, 20) for year in range(2000, 2006)], "form '11 March 1111'"),
    ],
)
def test_a_column_that_sql_cannot_parse_is_named_and_fails_as_text(basket_results, values, reason):
    frame = pd.DataFrame({"x": values * 2})
    matcher = build_matcher(frame, INDEPENDENT)
    results = replace(basket_results, files={"findings.json": matcher.model_dump_json().encode()})
    with pytest.warns(UserWarning, match=f"cannot repeat the cleaning of column 'x'.*{reason}"):
        predicate = results.to_sql()[2]
    assert "SQL cannot repeat" in predicate
    with pytest.raises(duckdb.ConversionException):
        connect_duckdb(frame)(f"SELECT {predicate} FROM source")


def test_an_unknown_dialect_is_refused(basket_results):
    with pytest.raises(InputError, match="dialect must be one of duckdb, postgres"):
        basket_results.to_sql("oracle")


def test_the_command_writes_a_query(basket_results, tmp_path):
    directory = tmp_path / "home" / "results" / "source"
    directory.mkdir(parents=True)
    (directory / "summary.json").write_text(json.dumps(basket_results.summary))
    (directory / "findings.json").write_bytes(basket_results.files["findings.json"])
    run = invoke_cli(tmp_path / "home", "export", "source", "--format", "sql", "--output", tmp_path / "out")
    assert run.status == 0, run.output
    frame = generate_special_baskets(np.random.default_rng(1), 60)[["items"]]
    rows = connect_duckdb(frame)((tmp_path / "out" / "findings.sql").read_text("utf-8"))
    assert [list(row[2:]) for row in rows] == basket_results.match_findings(frame).to_numpy().tolist()
