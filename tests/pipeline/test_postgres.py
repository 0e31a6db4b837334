"""The manual's steps for Dagster on Postgres, and the findings' SQL, on a real server."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import textwrap
from pathlib import Path

import psycopg2
import pytest
import requests
import sqlalchemy

from pipelines.deployment import Deployment
from tests.findings.sql_cases import assert_same_rows, build_case
from tests.support.pipeline import find_free_port, is_listening, start_cli, wait_for_exit, wait_until, write_table

pytestmark = pytest.mark.system
MANUAL = (Path(__file__).parents[2] / "docs" / "operations.md").read_text().partition("### Dagster on Postgres")[2]
PASSWORD = "hunter2"


@pytest.fixture
def postgres_port():
    if not (initdb := shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)):
        pytest.skip("PostgreSQL is not installed")
    binaries, port = Path(initdb).resolve().parent, find_free_port()
    with tempfile.TemporaryDirectory() as directory:
        options = {"cwd": directory, "user": "nobody" if os.geteuid() == 0 else None}  # Postgres refuses to run as root
        if options["user"]:
            shutil.chown(directory, options["user"])
        Path(directory, "password").write_text(PASSWORD)
        arguments = ["-D", "data", "-U", "sievework", "--auth", "scram-sha-256", "--pwfile", "password", "-E", "UTF8"]
        subprocess.run([binaries / "initdb", *arguments, "--no-sync"], check=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(port)]
        with subprocess.Popen([binaries / "postgres", "-D", "data", "-k", "", "-F", *address], **options) as server:
            try:
                wait_until(lambda: subprocess.run([binaries / "pg_isready", *address]).returncode == 0, timeout=60)
                yield port
            finally:
                server.send_signal(signal.SIGINT)


def test_the_command_line_and_the_ui_share_a_postgres_instance(postgres_port, tmp_path):
    def query_runs():
        with psycopg2.connect(url.replace("+psycopg2", "")) as connection, connection.cursor() as cursor:
            cursor.execute("SELECT pipeline_name, status FROM runs")
            return cursor.fetchall()

    home = Deployment.from_environment(tmp_path / "home").prepare().home
    with (home.dagster / "dagster.yaml").open("a") as file:
        file.write(textwrap.dedent(re.search(r"```yaml\n(.*?) *```", MANUAL, re.DOTALL)[1]))
    address = f"sievework:{PASSWORD}@127.0.0.1:{postgres_port}/postgres"
    url = re.search(r"`(postgresql\S+)`", MANUAL)[1].replace("user:password@host/database", address)

    arguments = ("run", write_table(tmp_path / "fruit.csv", 60), "--label", "outcome", "--only", "clean")
    wait_for_exit(start_cli(home.root, *arguments, SIEVEWORK_POSTGRES_URL=url))
    assert query_runs() == [("analyse_dataset", "SUCCESS")]

    port = find_free_port()
    server = start_cli(home.root, "ui", "--port", port, SIEVEWORK_POSTGRES_URL=url)
    try:
        wait_until(lambda: is_listening(port))
        query = "{ runsOrError { ... on Runs { results { jobName } } } instance { info } }"
        reply = requests.post(f"http://127.0.0.1:{port}/graphql", json={"query": query}, timeout=240)
        assert reply.json()["data"]["runsOrError"]["results"] == [{"jobName": "analyse_dataset"}]
        assert PASSWORD not in reply.text
        (home.inbox / "empty.csv").touch()  # the sensor, the queue and a run's process all use the database
        wait_until(lambda: ("analyse_dataset", "FAILURE") in query_runs())
    finally:
        server.terminate()
        output = server.communicate(timeout=120)[0]
    assert (server.returncode, "Traceback" in output) == (0, False), output
    assert not list(home.dagster.rglob("*.db"))

    output = wait_for_exit(start_cli(home.root, "remove", "fruit"), status=2)
    assert "SIEVEWORK_POSTGRES_URL" in output
    assert "Traceback" not in output


def test_the_predicates_select_the_rows_of_match_findings(postgres_port):
    frame, matcher = build_case()
    engine = sqlalchemy.create_engine(f"postgresql+psycopg2://sievework:{PASSWORD}@127.0.0.1:{postgres_port}/postgres")
    frame.to_sql("source", engine, index_label="id")
    with engine.raw_connection().cursor() as cursor:
        cursor.execute("SET TIME ZONE 'Asia/Tokyo'")
        assert_same_rows(matcher, frame, "postgres", lambda query: cursor.execute(query) or cursor.fetchall())
