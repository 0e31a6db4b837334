"""The compiler and interpreter that count patterns under all permutations."""
