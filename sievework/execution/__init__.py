"""Where tasks run: the executor functions, the row containers, and the Spark session."""

import warnings


def ignore_pandas_version_warning() -> None:
    """For processes whose Spark session Sievework starts. It exchanges only Arrow with Spark, never pandas."""
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
