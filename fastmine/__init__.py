"""Fast, exact pattern mining and readable regression models on compiled kernels."""

__version__ = "0.1.0"
