"""The public and generated tables of the tree benchmarks."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks.support.harness import DATA

_SPACES, _SEMICOLONS = {"sep": r"\s+"}, {"sep": ";", "header": 0}
GENERATED_FEATURES = 14

# Name → file, position of the label, positions of identifiers and leaks, options of pandas.read_csv.
UCI: dict[str, tuple[str, int, list[int], dict[str, Any]]] = {
    "adult": ("adult/adult.data", -1, [], {}),
    "ai4i2020": ("ai4i2020/ai4i2020.csv", 8, [0, 1, 9, 10, 11, 12, 13], {"header": 0}),
    "bank-marketing": ("bank-marketing/bank-full.csv", -1, [], _SEMICOLONS),
    "breast-cancer-wisconsin": ("breast-cancer-wisconsin/breast-cancer-wisconsin.data", -1, [0], {}),
    "car": ("car/car.data", -1, [], {}),
    "connect-4": ("connect-4/connect-4.data", -1, [], {}),
    "crx": ("crx/crx.data", -1, [], {}),
    "ecoli": ("ecoli/ecoli.data", -1, [0], _SPACES),
    "german": ("german/german.data", -1, [], _SPACES),
    "glass": ("glass/glass.data", -1, [0], {}),
    "heart-disease": ("heart-disease/processed.cleveland.data", -1, [], {}),
    "hepatitis": ("hepatitis/hepatitis.data", 0, [], {}),
    "house-votes-84": ("house-votes-84/house-votes-84.data", 0, [], {}),
    "ionosphere": ("ionosphere/ionosphere.data", -1, [], {}),
    "iris": ("iris/iris.data", -1, [], {}),
    "kr-vs-kp": ("kr-vs-kp/kr-vs-kp.data", -1, [], {}),
    "letter-recognition": ("letter-recognition/letter-recognition.data", 0, [], {}),
    "magic04": ("magic04/magic04.data", -1, [], {}),
    "mushroom": ("mushroom/agaricus-lepiota.data", 0, [], {}),
    "nursery": ("nursery/nursery.data", -1, [], {}),
    "online-shoppers": ("online-shoppers/online_shoppers_intention.csv", -1, [], {"header": 0}),
    "poker-hand": ("poker-hand/poker-hand-training-true.data", -1, [], {}),
    "shuttle": ("shuttle/shuttle.trn", -1, [], _SPACES),
    "skin": ("skin/Skin_NonSkin.txt", -1, [], _SPACES),
    "spambase": ("spambase/spambase.data", -1, [], {}),
    "tic-tac-toe": ("tic-tac-toe/tic-tac-toe.data", -1, [], {}),
    "wdbc": ("wdbc/wdbc.data", 1, [0], {}),
    "wine": ("wine/wine.data", 0, [], {}),
    "wine-quality-white": ("wine-quality/winequality-white.csv", -1, [], _SEMICOLONS),
    "yeast": ("yeast/yeast.data", -1, [0], _SPACES),
}


def read_uci(name: str) -> tuple[pd.DataFrame, pd.Series]:
    file, label, dropped, options = UCI[name]
    table = pd.read_csv(DATA / "uci" / file, na_values="?", skipinitialspace=True, **{"header": None, **options})
    return table.drop(columns=table.columns[[label, *dropped]]).add_prefix("x"), table.iloc[:, label]


def generate_table(
    row_count: int, seed: int = 0, feature_count: int = GENERATED_FEATURES
) -> tuple[np.ndarray, np.ndarray]:
    """Normal features, so that no rows are merged, and a noisy label on which every tree level adds accuracy."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(row_count, feature_count))
    signal = values[:, :4].sum(axis=1) + values[:, 4] * values[:, 5]
    return values, (signal + rng.normal(size=row_count) > 0).astype(np.int32)


def generate_dependent_table(design: str, prevalence: float, seed: int) -> pd.DataFrame:
    """Four features and a label `y` that is independent of them, but constant in a subject or persistent in time."""
    rng = np.random.default_rng(seed)
    if design == "time series":
        series = lfilter([1], [1, -0.95], rng.normal(size=(1_000, 5)), axis=0)
        table = pd.DataFrame(series[:, 1:]).add_prefix("x").assign(date=pd.date_range("2020-01-01", periods=1_000))
        return table.assign(y=series[:, 0] > np.quantile(series[:, 0], 1 - prevalence))
    subject = np.repeat(np.arange(80), rng.integers(1, 20, 80) if design == "unequal subjects" else 8)
    table = pd.DataFrame(rng.normal(size=(80, 4))[subject]).add_prefix("x")
    if design != "copies":
        table = (table + 0.1 * rng.normal(size=table.shape)).assign(patient_id=subject)
    return table.assign(y=(rng.permutation(80) < 80 * prevalence)[subject])
