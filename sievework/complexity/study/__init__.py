"""The study of measures against classifiers, across data sets."""
