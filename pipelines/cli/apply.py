"""`sievework apply`: a data set's leading findings on the rows of another file."""

import re
from collections.abc import Sequence
from pathlib import Path

from pipelines.cli import console
from pipelines.cli.published import list_status_warnings, override_reading_settings, validate_undamaged
from pipelines.deployment import Deployment
from sievework.errors import InputError
from sievework.findings.conditions import format_conditions
from sievework.findings.matching.files import match_file
from sievework.findings.matching.matcher import MATCHER_FILE
from sievework.report.results import load_results
from sievework.settings import Source
from sievework.utils.formatting import format_count, truncate_text

# A format's extension and a compressor's, but not the ".2024-01" or ".eu" of "sales.eu.2024-01.csv.gz".
_EXTENSION = re.compile(r"(\.[a-z]+)??(\.(gz|bz2|xz|z|zip))?$", re.IGNORECASE)


def apply_findings(
    deployment: Deployment, name: str, file: str, output: Path | None, force: bool, assignments: Sequence[str]
) -> None:
    results = load_results(name, deployment.home.root)
    validate_undamaged(deployment, name, MATCHER_FILE)
    matcher = results.load_matcher()
    provenance = results.summary["provenance"]
    output = (output or Path(f"{_EXTENSION.sub('', Path(file).name) or name}-findings.csv")).expanduser()
    _validate_output(output, Path(file), deployment.home.results, force)
    settings = override_reading_settings(provenance, assignments, "apply")
    source = Source.parse(**provenance["source"] | {"locations": [file]})
    try:
        counts = match_file(matcher, source, settings, output, overwrite=force)
    except FileExistsError:
        raise InputError(f"{output} was created while this command ran. Choose another --output.") from None

    rows = [
        [column, f"{count:,}", truncate_text(" and ".join(format_conditions(conditions)), 200)]
        for column, count, conditions in zip(matcher.output_names, counts.matched, matcher.findings, strict=True)
    ]
    if rows:
        console.show_table(["column", "rows", "finding"], rows)
    warnings = matcher.list_warnings(counts.values) + ([] if rows else [f"{name} has no leading findings."])
    if counts.rejected:
        warnings.append(f"Skipped {format_count(counts.rejected, 'malformed record')}.")
    for warning in [*warnings, *list_status_warnings(deployment, name)]:
        console.echo(warning, err=True)
    console.echo(f"Wrote {format_count(counts.rows, 'row')} to {output}")


def _validate_output(output: Path, file: Path, results_directory: Path, force: bool) -> None:
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--output must end in .csv or .parquet, but it is {output}.")
    if output.resolve().is_relative_to(results_directory.resolve()):
        raise InputError(f"{output} is among the results, which runs replace. Choose another --output.")
    if output.is_dir() or (output.exists() and file.exists() and output.samefile(file)):
        raise InputError(f"{output} is {'a directory' if output.is_dir() else 'the input'}. Choose another --output.")
    if (output.exists() or output.is_symlink()) and not force:
        raise InputError(f"{output} exists. Choose another --output, or replace it with --force.")
