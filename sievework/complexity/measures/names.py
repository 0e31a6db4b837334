"""The display names of the measures."""

MEASURES = {
    "overlap": "Overlap",
    "dmoi_global_euclidean": "DMOI global, Euclidean",
    "dmoi_global_mahalanobis": "DMOI global, Mahalanobis",
    "dmoi_local_euclidean": "DMOI local, Euclidean",
    "dmoi_local_mahalanobis": "DMOI local, Mahalanobis",
    "onb_avg": "ONB_avg",
    "n1": "N1",
    "n3": "N3",
    "f1": "F1",
    "imbalance_ratio": "Imbalance ratio",
}
