"""Results of `analyze` in a home, without a pipeline run."""

import json


def publish_results(home, results, name="data"):
    """Write the files that `sievework apply` reads."""
    (directory := home / "results" / name).mkdir(parents=True)
    (directory / "summary.json").write_text(json.dumps(results.summary))
    (directory / "findings.json").write_bytes(results.files["findings.json"])
