"""The code location that Dagster's UI and daemon load."""

from pipelines.definitions import build_definitions
from pipelines.deployment import Deployment

definitions = build_definitions(Deployment.from_environment().prepare())
