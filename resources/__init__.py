"""What assets run on: Spark, the catalog of data sets, sources and storage."""
