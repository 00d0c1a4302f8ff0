"""mbmo behind scikit-learn's and Optuna's interfaces. Each module loads its library."""
