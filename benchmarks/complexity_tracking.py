"""The DMOI paper's experiment on the public KEEL and UCI sets."""

from collections.abc import Iterator

import pandas as pd
import platformdirs

from benchmarks.support.harness import DATA, Table, create_temporary_directory
from sievework.cleaning.clean import clean_rows
from sievework.complexity.measures.names import MEASURES
from sievework.complexity.result import Complexity
from sievework.complexity.steps import score_complexity
from sievework.complexity.study.classifier_cache import get_classifier_scores
from sievework.complexity.study.classifiers import CLASSIFIERS
from sievework.complexity.study.correlation import PANEL, MeasureCorrelations, correlate_measures
from sievework.complexity.verdict import VERDICTS
from sievework.reading.api import open_source
from sievework.settings import Settings, Source

# The families on which `overlap` was designed. All others were held out until the design was fixed.
DESIGN_FAMILIES = (
    *("abalone", "adult", "bank", "breast-cancer", "crx", "ecoli", "haberman", "heart", "ionosphere", "kr-vs-k"),
    *("letter", "nursery", "page-blocks", "poker", "segmentation", "spambase", "tic-tac-toe", "vehicle", "wdbc"),
    *("wisconsin", "zoo"),
)
UCI_FILES = {  # label → files
    "last": (
        *("adult/adult.data", "bank-marketing/bank.csv", "breast-cancer-wisconsin/breast-cancer-wisconsin.data"),
        *("car/car.data", "chronic-kidney-disease/chronic_kidney_disease.arff", "connect-4/connect-4.data"),
        *("credit-default/default of credit card clients.xlsx", "crx/crx.data", "dry-bean/Dry_Bean_Dataset.arff"),
        *("ecoli/ecoli.data", "german/german.data", "glass/glass.data", "heart-disease/processed.cleveland.data"),
        *("ionosphere/ionosphere.data", "iris/iris.data", "kr-vs-kp/kr-vs-kp.data", "magic04/magic04.data"),
        *("nursery/nursery.data", "online-shoppers/online_shoppers_intention.csv", "raisin/Raisin_Dataset.xlsx"),
        *("poker-hand/poker-hand-training-true.data", "seeds/seeds_dataset.txt", "shuttle/shuttle.trn"),
        *("skin/Skin_NonSkin.txt", "spambase/spambase.data", "tic-tac-toe/tic-tac-toe.data", "yeast/yeast.data"),
        *("wine-quality/winequality-red.csv", "wine-quality/winequality-white.csv"),
    ),
    "1": (
        *("hepatitis/hepatitis.data", "house-votes-84/house-votes-84.data", "mushroom/agaricus-lepiota.data"),
        *("letter-recognition/letter-recognition.data", "segmentation/segmentation.test", "wine/wine.data"),
    ),
    "2": ("wdbc/wdbc.data",),
    "9": ("ai4i2020/ai4i2020.csv",),
}


def bench_tracking() -> Table:
    """How closely each measure follows the classifiers.

    A cell is Pearson's r between the measure and the mean score of kNN, SVM, naive Bayes and a tree, averaged over
    G-mean, Kappa, AUC and MCC: −1 is perfect. The design of overlap was chosen on some families of data sets, and the
    other families were held out.
    """
    studies = run_studies()
    mean_r = {group: study.mean_r[PANEL] for group, study in studies.items()}
    rows = [{"measure": "(data sets)"} | {group: len(study.measures) for group, study in studies.items()}]
    for measure, name in MEASURES.items():
        rows.append({"measure": name} | {group: f"{r[measure]:.2f}" for group, r in mean_r.items()})
    auc_r = {group: study.measures["overlap"].corr(study.scores.loc[PANEL, "auc"]) for group, study in studies.items()}
    rows.append({"measure": "Overlap, against AUC alone"} | {group: f"{r:.2f}" for group, r in auc_r.items()})
    wins = sum(r["overlap"] <= r["onb_avg"] for r in mean_r.values())
    return Table(
        rows, f"Overlap follows the classifiers at least as well as ONB_avg in {wins} of {len(mean_r)} groups."
    )


def bench_verdicts() -> Table:
    """Verdicts beside the AUC.

    The KEEL and UCI data sets by verdict, with the range of their overlap and of their boosted trees' AUC.
    """
    summaries = pd.DataFrame([measure_file(source).summary for _, source in iterate_sources()])
    rows = []
    for verdict in VERDICTS:
        if len(group := summaries[summaries.verdict == verdict]):
            ranges = {key: f"{group[key].min():.3f} to {group[key].max():.3f}" for key in ("overlap", "auc")}
            rows.append(
                {"verdict": verdict, "data sets": len(group), "overlap": ranges["overlap"], "AUC": ranges["auc"]}
            )
    return Table(rows)


def bench_claims() -> Table:
    """The paper's claims, classifier by classifier.

    A cell is Pearson's r between the measure and one classifier's score, averaged over the four metrics. The last
    column is r between the measure and ONB_avg.
    """
    rows, studies = [], run_studies()
    for group in ("KEEL", "UCI"):
        study = studies[group]
        for measure in list(MEASURES)[:6]:
            cells = study.mean_r.loc[measure, list(CLASSIFIERS)].to_dict()
            cells["ONB_avg"] = study.measures[measure].corr(study.measures["onb_avg"])
            rows.append({"data": group, "measure": MEASURES[measure]} | {key: f"{r:.2f}" for key, r in cells.items()})
    return Table(rows)


def run_studies() -> dict[str, MeasureCorrelations]:
    measures = {}

    def iterate_samples() -> Iterator:
        for name, source in iterate_sources():
            complexity = measure_file(source)
            measures[name] = complexity.measures
            yield name, complexity.samples.proportional

    scores = get_classifier_scores(
        iterate_samples(), platformdirs.user_cache_path("sievework") / "benchmark_scores", lambda: None
    )
    studies = {}
    for collection in ("KEEL", "UCI"):
        names = {name for name in scores if name.startswith(collection)}
        design = {name for name in names if name.partition("/")[2].startswith(DESIGN_FAMILIES)}
        for suffix, members in ((", design", design), (", held out", names - design), ("", names)):
            studies[collection + suffix] = correlate_measures(measures, {name: scores[name] for name in members})
    return studies


def iterate_sources() -> Iterator[tuple[str, Source]]:
    for path in sorted((DATA / "keel").glob("*.dat")):
        yield f"KEEL/{path.stem}", Source(locations=(str(path.resolve()),))
    for label, files in UCI_FILES.items():
        for file in files:
            yield f"UCI/{file}", Source(locations=(str((DATA / "uci" / file).resolve()),), label=label)


def measure_file(source: Source) -> Complexity:
    settings = Settings()
    with create_temporary_directory() as directory:
        raw = open_source(source, settings.reading, directory).read()
        dataset = clean_rows(raw.rows, raw.layout, raw.rows.num_rows, settings.cleaning).dataset
    return score_complexity(dataset, settings.complexity, settings.seed)
