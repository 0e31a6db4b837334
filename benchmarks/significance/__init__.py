"""Speed, calibration and scaling of the permutation test."""
