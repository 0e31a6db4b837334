"""network.json and the table `network_rows`: how raw values become states, and the states of the rows."""

from typing import Self

import numpy as np
import pyarrow as pa

from sievework.base_model import Model
from sievework.cleaning.value_parser import ValueParser
from sievework.dataset import Dataset, SamplingDesign, to_encoded_batch
from sievework.execution.executor import Batches, Rows, map_partitions
from sievework.network.variables import NetworkVariables
from sievework.statistics.clustered import MAX_CLUSTERS
from sievework.utils import arrow_lists

ENCODING_FILE = "network.json"
ROW_TABLE = "network_rows"
FORMAT = 1


class NetworkEncoding(Model):
    format: int = FORMAT
    variables: NetworkVariables
    parsers: dict[str, ValueParser]  # by name, for the variables that are columns of the source
    design: SamplingDesign

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        return cls.from_stored_json(content, ENCODING_FILE, FORMAT)


def encode_state_rows(dataset: Dataset, variables: NetworkVariables) -> Rows:
    """Each row's position, the state of each variable, and its cluster in each of the design's cluster fields."""
    schema = dataset.schema
    fields = schema.design.cluster_fields
    row_schema = pa.schema({"row": pa.int64(), "states": pa.list_(pa.int16())} | dict.fromkeys(fields, pa.int16()))

    def convert_batches(batches: Batches) -> Batches:
        for batch in batches:
            states = variables.encode(schema, to_encoded_batch(batch, len(schema.features))).astype(np.int16)
            clusters = [(batch[field].to_numpy() % MAX_CLUSTERS).astype(np.int16) for field in fields]
            yield pa.record_batch([batch["row"], arrow_lists.from_matrix(states), *clusters], schema=row_schema)

    return map_partitions(dataset.rows, convert_batches, row_schema)
