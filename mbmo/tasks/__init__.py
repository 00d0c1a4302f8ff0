"""Tuning the shipped learners on a data file: error against training time."""
