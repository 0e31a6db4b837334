"""Everything that uses Spark MLlib."""
