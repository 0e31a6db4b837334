"""What every asset shares: its Dagster options, and skipping the computation when its result is stored."""
