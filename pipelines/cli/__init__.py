"""The `sievework` command."""
