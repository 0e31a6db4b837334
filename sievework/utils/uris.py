"""Recognizing URIs, and the credentials that they may not hold because they are saved, logged and shown."""

import re
from urllib.parse import parse_qsl

from sievework.errors import InputError

# The query options of pyarrow's S3, GCS, Azure and HDFS file systems that hold no secret.
_PUBLIC_OPTIONS = frozenset(
    {"region", "scheme", "endpoint_override", "allow_bucket_creation", "allow_bucket_deletion", "tls_ca_file_path"}
    | {"tls_ca_dir_path", "tls_verify_certificates", "location", "project_id", "retry_limit_seconds"}
    | {"blob_storage_authority", "dfs_storage_authority", "enable_tls", "credential_kind", "tenant_id", "client_id"}
    | {"background_writes", "replication", "buffer_size", "default_block_size", "user"}
)
_HOST_AND_PORT = re.compile(r"(?:\[[^]]*\]|[^:/@]*):\d+(?:/|$)")


def is_uri(location: str) -> bool:
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", location))


def remove_query(location: str) -> str:
    """A URI without its file system options. A local path may contain "?", and is unchanged."""
    return location.partition("?")[0] if is_uri(location) else location


def validate_no_credentials(location: str) -> None:
    """Raise an InputError, which does not repeat `location`, if it is a URI with a password, key or token."""
    if not (match := re.fullmatch(r"([A-Za-z][A-Za-z0-9+.-]*)://([^?#]*)(.*)", location, re.DOTALL)):
        return
    scheme, address, query = match[1].lower(), match[2], match[3]
    # An S3 secret key may contain "/", and a bucket has no port. Elsewhere an "@" after HOST:PORT/ is in the path.
    has_port = not scheme.startswith("s3") and _HOST_AND_PORT.match(address)
    has_password = not has_port and re.match(r"[^/@]*:[^@]*@", address + query)
    has_token_as_user = scheme in ("http", "https") and re.match(r"[^/]*@", address)
    options = parse_qsl(query[1:].replace("#", "&"), keep_blank_values=True)
    if has_password or has_token_as_user or any(key not in _PUBLIC_OPTIONS or "@" in value for key, value in options):
        raise InputError(
            "A URI may not hold a password, key or token, and its query may hold only file system options such as "
            "region. Give credentials in the environment instead."
        )
