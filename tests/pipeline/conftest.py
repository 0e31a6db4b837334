import dagster as dg
import pytest

from pipelines.deployment import Deployment
from pipelines.instance import open_instance
from pipelines.sensors import new_data
from pipelines.ui import sync_status
from resources.catalog.registry import Catalog
from tests.support.cli import invoke_cli
from tests.support.graphql import open_graphql_client
from tests.support.pipeline import get_tick_arguments, write_table


@pytest.fixture
def deployment(tmp_path):
    return Deployment.from_environment(tmp_path / "home").prepare()


@pytest.fixture
def client(deployment, monkeypatch):
    monkeypatch.setattr(sync_status, "_CACHE_SECONDS", 1e-6)
    with open_graphql_client(deployment) as opened:
        yield opened


@pytest.fixture
def catalog(deployment):
    return Catalog(deployment.home)


@pytest.fixture
def cleaned_source(deployment, spark):
    """inbox/fruit.csv, whose stage `clean` is published."""
    source = write_table(deployment.home.inbox / "fruit.csv", 60, label="class")
    run = invoke_cli(deployment.home.root, "run", source, "--only", "clean")
    assert run.status == 0, run.output
    return source


@pytest.fixture
def tick(deployment):
    """Evaluate the new_data sensor once, and return the data sets that it would run."""
    cursor = None

    def evaluate_sensor():
        nonlocal cursor
        arguments = get_tick_arguments(deployment)
        with dg.build_sensor_context(instance_ref=instance.get_ref(), cursor=cursor, **arguments) as context:
            result = context.repository_def.get_sensor_def(new_data.name).evaluate_tick(context)
        for request in result.dynamic_partitions_requests or ():
            for key in request.partition_keys:
                if isinstance(request, dg.AddDynamicPartitionsRequest):
                    instance.add_dynamic_partitions(request.partitions_def_name, [key])
                else:
                    instance.delete_dynamic_partition(request.partitions_def_name, key)
        cursor = result.cursor
        return [request.partition_key for request in result.run_requests]

    with open_instance(deployment) as instance:
        yield evaluate_sensor
