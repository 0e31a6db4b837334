"""How many rows repeat another."""

import numpy as np
import pyarrow as pa

from sievework.hashing import random_keys
from sievework.tasks import Batches, Rows, transform

FINGERPRINT_SCHEMA = pa.schema([("fingerprint", pa.int64())])


def count_distinct(rows: Rows, column: str) -> int:
    """The rows that differ in their label or in the list `column`, told apart by 64-bit fingerprints."""

    def fingerprints(batches: Batches) -> Batches:
        for batch in batches:
            lengths = batch[column].value_lengths().to_numpy()
            stops = np.cumsum(lengths)
            bits = batch[column].flatten().to_numpy().astype(np.float64).view(np.uint64)
            places = np.arange(len(bits)) - np.repeat(stops - lengths, lengths)
            salts = random_keys(np.arange(lengths.max(initial=0)), 1)
            running = np.append(np.uint64(0), np.cumsum(random_keys(bits ^ salts[places], 2)))
            sums = running[stops] - running[stops - lengths] + random_keys(batch["label"].to_numpy(), 3)
            yield pa.record_batch([sums.view(np.int64)], schema=FINGERPRINT_SCHEMA)

    prints = transform(rows, fingerprints, FINGERPRINT_SCHEMA)
    return len(prints["fingerprint"].unique()) if isinstance(prints, pa.Table) else prints.distinct().count()
