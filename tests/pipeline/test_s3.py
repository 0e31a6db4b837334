"""Sources on S3, against moto on 127.0.0.1."""

import os

import pandas as pd
import pytest
from moto.server import ThreadedMotoServer
from pyarrow import fs

import sievework
from tests.support.pipeline import read_statuses, start_cli, wait_for_exit, write_table

pytestmark = pytest.mark.system


class Bucket:
    def __init__(self, port):
        self.query = f"?endpoint_override=127.0.0.1:{port}&scheme=http&region=us-east-1"
        self.filesystem, _ = fs.FileSystem.from_uri(f"s3://bucket{self.query}&allow_bucket_creation=true")
        self.filesystem.create_dir("bucket")

    def upload(self, key, content):
        with self.filesystem.open_output_stream(f"bucket/{key}", compression=None) as stream:
            stream.write(content)

    def get_uri(self, key):
        return f"s3://bucket/{key}{self.query}"


@pytest.fixture
def bucket(monkeypatch):
    """With an explicit endpoint, region and credentials, and no metadata service, the client contacts nothing else."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = {"ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy", "EC2_METADATA_DISABLED": "true"}
    for name, value in (variables | dict.fromkeys(("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"), os.devnull)).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield Bucket(server.get_host_and_port()[1])
    server.stop()


def test_a_file_on_s3_gives_the_local_result_and_is_read_again_when_it_changes(bucket, tmp_path):
    home = tmp_path / "home"
    source = write_table(tmp_path / "fruit.csv")
    bucket.upload("data/fruit.csv", source.read_bytes())
    wait_for_exit(start_cli(home, "run", bucket.get_uri("data/fruit.csv"), "--label", "outcome", "--only", "clean"))
    assert read_statuses(home) == {"fruit": "some stages"}
    expected = sievework.analyze(source, "outcome", ["clean"]).tables["clean_dataset"]
    pd.testing.assert_frame_equal(sievework.load_results("fruit", home).tables["clean_dataset"], expected)
    bucket.upload("data/fruit.csv", write_table(source, 300).read_bytes())
    assert read_statuses(home) == {"fruit": "outdated"}


def test_the_library_reads_parquet_parts_and_a_compressed_file_from_s3(bucket, tmp_path):
    frame = pd.read_csv(write_table(tmp_path / "fruit.csv"))
    for index in range(2):
        bucket.upload(f"parts/part-{index}.parquet", frame[200 * index : 200 * (index + 1)].to_parquet(index=False))
    frame.to_csv(tmp_path / "fruit.csv.gz", index=False)
    bucket.upload("fruit.csv.gz", (tmp_path / "fruit.csv.gz").read_bytes())
    for key, name in (("parts", "parts"), ("fruit.csv.gz", "fruit.csv")):
        summary = sievework.analyze(bucket.get_uri(key), "outcome", ["clean"]).summary
        assert summary["dataset"]["classes"] == frame.outcome.value_counts().to_dict()
        assert summary["provenance"]["name"] == name
    with pytest.raises(sievework.InputError, match="does not exist"):
        sievework.analyze(bucket.get_uri("absent.csv"), "outcome", ["clean"])
