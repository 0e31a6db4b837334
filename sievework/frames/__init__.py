"""Data in memory as the input of the steps: frames, arrays, sparse matrices and lists."""
