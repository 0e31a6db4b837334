"""Where tasks run: the executor functions, the row containers, and the Spark session."""

import warnings

# PySpark's warning concerns its conversions to and from pandas. Sievework exchanges only Arrow with Spark.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)
