"""Model-based multi-objective hyperparameter tuning."""
