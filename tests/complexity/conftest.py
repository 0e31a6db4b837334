import io

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def read_keel(data):
    def read(name):
        lines = (data / "keel" / f"{name}.dat").read_text().splitlines()
        frame = pd.read_csv(io.StringIO("\n".join(line for line in lines if not line.startswith("@"))), header=None)
        return frame.iloc[:, :-1], frame.iloc[:, -1].str.strip()

    return read


@pytest.fixture
def generate_mixed_data():
    """Three classes, with numbers, categories, missing values, ties and repeated rows."""

    def generate(row_count, seed=0):
        rng = np.random.default_rng(seed)
        labels = rng.choice(3, row_count, p=(0.6, 0.3, 0.1))
        frame = pd.DataFrame(
            {
                "size": np.where(rng.random(row_count) < 0.1, np.nan, (rng.normal(size=row_count) + labels).round(1)),
                "count": rng.poisson(1 + labels).astype(float),
                "colour": rng.choice(np.array(["red", "green", "blue", None]), row_count, p=(0.6, 0.2, 0.1, 0.1)),
                "flag": rng.choice(np.array(["yes", "no"], object), row_count),
            }
        )
        return frame, labels

    return generate
