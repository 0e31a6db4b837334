# The Dagster instance of a new home starts as a copy of this file, in HOME/dagster/dagster.yaml.
telemetry:
  enabled: false

nux:
  enabled: false

concurrency:
  runs:
    # Each run has a JVM of its own and uses every core.
    max_concurrent_runs: 2
    tag_concurrency_limits:
      - key: dagster/partition
        value:
          applyLimitPerUniqueValue: true
        limit: 1

# Steps log and do not print, and capturing their output would start four more processes for each run.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager

# Progress from the library goes to the run's log.
python_logs:
  python_log_level: INFO
  managed_python_loggers: [sievework, assets, resources]

# Fails a run that never starts. The dead_runs sensor fails one that was killed after starting.
run_monitoring:
  enabled: true

retention:
  sensor:
    purge_after_days:
      skipped: 1
