"""The learners that mbmo tunes, as scikit-learn estimators."""
