"""Credentials reach no message and no saved file."""

import pytest

from sievework.errors import InputError
from sievework.utils.uris import validate_no_credentials
from tests.support.cli import invoke_cli


@pytest.mark.parametrize(
    "uri",
    [
        "s3://key:hunter2@bucket/a.csv",
        "s3://key:12/hunter2@bucket/a.csv",
        "hdfs://user:hunter2@host:8020/a.csv",
        "abfs://container@account.example/a.csv?sv=1&sig=hunter2",
        "gs://bucket/a.csv?token=hunter2",
        "gs://bucket/a.csv#token=hunter2",
        "s3://bucket/a.csv?region=x&X-Amz-Signature=hunter2",
        "s3://bucket/a.csv?endpoint_override=user:hunter2@host",
        "https://hunter2@host.example/a.csv",
    ],
)
def test_a_uri_with_a_credential_is_refused_without_repeating_it(uri):
    with pytest.raises(InputError, match="may not hold a password") as error:
        validate_no_credentials(uri)
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "location",
    [
        "hdfs://host:8020/user/alice@CORP/data",
        "hdfs://[::1]:8020/user/alice@CORP/data",
        "abfs://container@account.example/a.csv",
        "s3://bucket/a.csv?region=eu-west-1&endpoint_override=host:9000",
        "/data/a:b@c?.csv",
    ],
)
def test_a_location_without_a_credential_is_accepted(location):
    assert validate_no_credentials(location) is None


def test_a_token_in_a_source_uri_is_not_saved(tmp_path):
    run = invoke_cli(tmp_path, "add", f"{tmp_path.as_uri()}/a.csv?token=hunter2")
    assert run.status == 2
    assert "hunter2" not in run.output
    assert not list((tmp_path / "datasets").iterdir())


@pytest.mark.parametrize("url", ["http://user:hunter2@127.0.0.1:0", "http://127.0.0.1:0/mirror?token=hunter2"])
def test_a_credential_in_the_uci_url_is_not_printed(tmp_path, monkeypatch, url):
    monkeypatch.setenv("SIEVEWORK_UCI_URL", url)
    run = invoke_cli(tmp_path, "run", "uci:53")
    assert "Network error: http://127.0.0.1:0/" in run.output
    assert "hunter2" not in run.output
