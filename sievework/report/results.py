"""The results of one data set, from `analyze` or from a run's results directory."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa

from sievework.environment import get_default_home
from sievework.errors import InputError
from sievework.execution.executor import Rows, collect_table
from sievework.execution.parquet_table import ParquetTable
from sievework.report.results_directory import save_results
from sievework.report.snapshot import list_published_names, take_snapshot
from sievework.utils.formatting import format_names
from sievework.utils.output_file import create_output_file

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

    from sievework.findings.evaluation.plan import EvaluationPlan
    from sievework.findings.matching.matcher import FindingMatcher
    from sievework.network.fitted_network import FittedNetwork
    from sievework.step_record import StepRecord


@dataclass(frozen=True)
class SvgChart:
    """A chart that displays in a notebook."""

    svg: str = field(repr=False)

    def _repr_svg_(self) -> str:
        return self.svg


class LazyTables[Table](Mapping[str, Table]):
    """Tables by name. Each is loaded and converted when it is first used."""

    def __init__(self, loaders: Mapping[str, Callable[[], Rows]], convert: Callable[[Rows], Table]) -> None:
        self.loaders = loaders
        self._convert = convert
        self._tables: dict[str, Table] = {}

    def __getitem__(self, key: str) -> Table:
        if key not in self:
            raise KeyError(f"There is no table {key!r}. The tables are: {', '.join(self)}.")
        if key not in self._tables:
            self._tables[key] = self._convert(self.loaders[key]())
        return self._tables[key]

    def __contains__(self, key: object) -> bool:
        return key in self.loaders

    def __iter__(self) -> Iterator[str]:
        return iter(self.loaders)

    def __len__(self) -> int:
        return len(self.loaders)

    def __repr__(self) -> str:
        return repr(list(self))


@dataclass(frozen=True, eq=False)
class Results:
    """The `summary` (summary.json), `tables` (pandas frames) and `charts` of one data set."""

    summary: dict[str, Any] = field(repr=False)
    tables: LazyTables[pd.DataFrame]
    charts: Mapping[str, SvgChart] = field(repr=False)
    files: Mapping[str, bytes] = field(repr=False)  # such as report.html and network.bif
    directory: Path | None = None  # of loaded results
    _report_context: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def from_records(cls, summary: dict[str, Any], records: Mapping[str, StepRecord]) -> Self:
        presentations = [record.presentation for record in records.values()]
        loaders = {key: partial(_get_rows, rows) for part in presentations for key, rows in part.tables.items()}
        return cls(
            summary,
            LazyTables(loaders, _to_pandas),
            {key: SvgChart(svg) for part in presentations for key, svg in part.charts.items()},
            {path: content for part in presentations for path, content in part.files.items()},
            _report_context={asset: record.presentation.report_context for asset, record in records.items()},
        )

    @cached_property
    def network(self) -> FittedNetwork | None:
        """The Bayesian network, with `query` and `markov_blanket`. None if that stage did not run."""
        if "probability_tables" not in self.tables:
            return None
        from sievework.network.fitted_network import FittedNetwork

        return FittedNetwork.from_results(self.tables.loaders, self.files)

    def save_report(self, path: str | os.PathLike[str]) -> Path:
        """Write the report, one HTML file that works offline.

        Parameters
        ----------
        path : path
            The file to write or replace.

        Returns
        -------
        pathlib.Path
            The absolute path of the file.

        Examples
        --------
        >>> results.save_report("report.html")  # doctest: +SKIP
        """
        content = self.files.get("report.html") or self.render_page("report.html").encode()
        try:
            with create_output_file(target := Path(path).expanduser().absolute()) as file:
                file.write(content)
        except OSError as error:
            raise InputError(f"Cannot write the report to {target}: {error}") from None
        return target

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write a results directory as a run publishes it, whole or not at all. `load_results(path=...)` opens it.

        Parameters
        ----------
        path : path
            A new or empty directory, or one that holds only what an earlier `save` wrote, which is replaced.

        Returns
        -------
        pathlib.Path
            The absolute path of the directory.

        Examples
        --------
        >>> results.save("churn-results")  # doctest: +SKIP
        """
        target = Path(path).expanduser().resolve()
        charts = {key: chart.svg for key, chart in self.charts.items()}
        try:
            save_results(target, self.summary, self.tables.loaders, charts, self.files)
        except OSError as error:
            raise InputError(f"Cannot save the results to {target}: {error}") from None
        return target

    def match_findings(self, frame: Any, *, keep: Sequence[str] | str = ()) -> pd.DataFrame | DataFrame:
        """Evaluate each leading finding on each row of `frame`.

        Parameters
        ----------
        frame : pandas, polars, Arrow or Spark DataFrame
            Raw rows, which are parsed as the analyzed data was. Only the columns that the findings use are needed.
            Baskets are a column of lists, a list of lists, or a column of flags or quantities for each item.
        keep : str or sequence of str
            Columns of `frame` to copy into the result, such as the key of a Spark frame.

        Returns
        -------
        pandas.DataFrame or pyspark.sql.DataFrame
            A boolean column `finding_K` for row K of `leading_findings`. A Spark frame gives a lazy Spark frame. Any
            other gives a pandas frame, with the index of `frame` if it has one.

        Examples
        --------
        >>> from sievework import analyze
        >>> data = {"age": list(range(20, 80)) * 2, "id": range(120), "risk": (["low"] * 40 + ["high"] * 20) * 2}
        >>> analyze(data, "risk", ["significance"]).match_findings({"age": [35, 60, None]})["finding_0"].tolist()
        [False, True, False]
        """
        from sievework.findings.matching.frames import match_frame

        return match_frame(self.load_matcher(), frame, keep)

    def evaluate_findings(self, frame: Any, label: Any = None) -> pd.DataFrame:
        """Test whether each leading finding holds on new labelled rows, against their own baseline.

        Parameters
        ----------
        frame : pandas, polars, Arrow or Spark DataFrame
            Raw rows that the analysis did not see, as for `match_findings`. A Spark frame stays distributed.
        label : str or sequence, optional
            As for `analyze`. By default the column that has the analyzed label's name.

        Returns
        -------
        pandas.DataFrame
            Row K is row K of `leading_findings`, with `count`, `rate` or `mean`, its interval, and `status`: holds,
            weaker, gone or undecided.

        Examples
        --------
        >>> from sievework import analyze
        >>> data = {"age": list(range(20, 80)) * 2, "id": range(120), "risk": (["low"] * 40 + ["high"] * 20) * 2}
        >>> new_rows = {"age": [30, 70] * 200, "risk": ["low", "low", "high", "high"] * 100}
        >>> analyze(data, "risk", ["findings"]).evaluate_findings(new_rows)["status"].tolist()
        ['gone']
        """
        from sievework.findings.evaluation.evaluate import build_evaluation_table, evaluate_rows
        from sievework.findings.evaluation.sources import read_labeled_frame

        plan = self.load_evaluation_plan()
        evaluation = evaluate_rows(read_labeled_frame(frame, label, plan, self.summary["provenance"]), plan)
        for message in evaluation.warnings:
            warnings.warn(message, stacklevel=2)
        return _to_pandas(build_evaluation_table(evaluation.rows, plan.is_numeric))

    def load_evaluation_plan(self) -> EvaluationPlan:
        from sievework.findings.evaluation.plan import PLAN_FILE, EvaluationPlan

        if PLAN_FILE in self.files:
            return EvaluationPlan.from_json(self.files[PLAN_FILE])
        self.load_matcher()  # it says why there are no findings
        raise InputError(
            f"These results lack {PLAN_FILE}, which says how their label was parsed and which effects to expect: an "
            "earlier release wrote them. Run the data set again, on the same source."
        )

    def to_sql(self, dialect: str = "duckdb", *, items_column: str | None = "items") -> list[str]:
        """Write each leading finding as a SQL predicate that selects the rows of `match_findings`.

        A warning names each column whose cleaning SQL cannot repeat.

        Parameters
        ----------
        dialect : {"duckdb", "postgres", "spark", "bigquery", "snowflake"}
            The database that will run the predicates.
        items_column : str or None
            For baskets: the name of the array column. None if each item has a column of flags or quantities.

        Returns
        -------
        list of str
            A predicate over the raw columns for each row of `leading_findings`. It is true or false, never NULL.

        Examples
        --------
        >>> f"SELECT * FROM customers WHERE {results.to_sql('postgres')[0]}"  # doctest: +SKIP
        """
        from sievework.findings.sql.dialects import get_dialect
        from sievework.findings.sql.predicates import SqlTranslator

        translator = SqlTranslator(self.load_matcher(), get_dialect(dialect), items_column)
        for message in translator.list_warnings():
            warnings.warn(message, stacklevel=2)
        return translator.list_predicates()

    def load_matcher(self) -> FindingMatcher:
        from sievework.findings.matching.matcher import MATCHER_FILE, FindingMatcher

        if MATCHER_FILE in self.files:
            return FindingMatcher.from_json(self.files[MATCHER_FILE])
        if "leading_findings" in self.tables:
            reason = "An earlier release wrote them, without conditions. Run the data set again."
        else:
            reason = self.summary.get("skipped", {}).get("significance", "Run the stage findings.")
        raise InputError(f"These results have no findings to apply. {reason}")

    def _repr_html_(self) -> str | None:
        return self.render_page("notebook.html") if "dataset" in self.summary else None

    def render_page(self, template: str) -> str:
        from sievework.report.rendering import render_template
        from sievework.report.reproduce_command import build_command, list_settings

        if "dataset" not in self.summary:
            raise InputError("The studies have no report of their own: results/index.html shows them.")
        return render_template(
            template,
            summary=self.summary,
            tables=LazyTables(self.tables.loaders, _collect_unless_stored),
            charts={key: chart.svg for key, chart in self.charts.items()},
            context=self._report_context,
            failed=[check for check in self.summary["checks"] if not check["passed"]],
            command=build_command(self.summary["provenance"]),
            settings=list_settings(self.summary["provenance"]["settings"]),
        )


def load_results(
    name: str | None = None, home: str | os.PathLike[str] | None = None, *, path: str | os.PathLike[str] | None = None
) -> Results:
    """Open the results that a run published, or that `Results.save` wrote. A later run does not change what was loaded.

    Parameters
    ----------
    name : str, optional
        The name of a data set, or "_studies".
    home : path, optional
        The home directory. By default SIEVEWORK_HOME, or ~/sievework-home.
    path : path, optional
        A results directory, in place of `name` and `home`.

    Returns
    -------
    Results
        The same type that `analyze` returns.

    Examples
    --------
    >>> load_results("demo-iris").summary["dataset"]["rows"]  # doctest: +SKIP
    150
    """
    if name is not None and path is None:
        directory = find_results(name, home)
    elif path is not None and name is None and home is None:
        directory = Path(path).expanduser().absolute()
    else:
        raise InputError("load_results needs either name, with an optional home, or path.")
    snapshot = take_snapshot(directory)
    tables = LazyTables({key: table.read for key, table in snapshot.tables.items()}, _to_pandas)
    charts = {key: SvgChart(svg) for key, svg in snapshot.charts.items()}
    return Results(snapshot.summary, tables, charts, snapshot.files, directory)


def find_results(name: str, home: str | os.PathLike[str] | None = None) -> Path:
    """`name` is looked up among the directories that exist, so that it cannot lead anywhere else."""
    results = (get_default_home() if home is None else Path(home).expanduser()) / "results"
    if name not in (names := list_published_names(results)):
        remedy = f"It has: {format_names(names)}." if names else "It is empty: `sievework run` creates results."
        raise InputError(f"{results} has no results named {name!r}. {remedy}")
    return results / name


def _get_rows(rows: Rows) -> Rows:
    return rows


def _collect_unless_stored(rows: Rows) -> Rows:
    return rows if isinstance(rows, ParquetTable) else collect_table(rows)


def _to_pandas(rows: Rows) -> pd.DataFrame:
    """pyarrow converts a list to a numpy array, which cannot be compared with a list."""
    table = collect_table(rows)
    frame = table.to_pandas()
    for column in table.schema:
        if pa.types.is_nested(column.type):
            frame[column.name] = frame[column.name].map(lambda values: values.tolist(), na_action="ignore")
    return frame
