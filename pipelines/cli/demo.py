"""A first run on data that is already on the machine."""

from sklearn import datasets

from pipelines.cli import commands, console
from pipelines.deployment import Deployment
from resources.catalog.registry import DatasetRequest
from sievework.utils.storage_path import StoragePath

# UCI's Iris (Fisher), Wine (Aeberhard and Forina) and Breast Cancer Wisconsin (Wolberg, Mangasarian and Street).
_LOADERS = {"iris": datasets.load_iris, "wine": datasets.load_wine, "breast-cancer": datasets.load_breast_cancer}


def run_demo(deployment: Deployment) -> None:
    for name, load in _LOADERS.items():
        bunch = load(as_frame=True)
        file = deployment.home.root / "demo" / f"demo-{name}.csv"
        table = bunch.data.assign(**{"class": bunch.target_names[bunch.target]})
        StoragePath.parse(file).write_bytes(table.to_csv(index=False).encode())
        commands.run_command(deployment, DatasetRequest([str(file)], label="class"), stages=())
        console.echo()
    console.echo(f"All three, side by side: {deployment.home.results / 'index.html'}")
    console.echo("To see the assets, their lineage and these runs: sievework ui")
