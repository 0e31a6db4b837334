"""The memetic search over variable orders."""
