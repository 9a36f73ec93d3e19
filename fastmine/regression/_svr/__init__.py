"""The solvers behind `SVR`."""
