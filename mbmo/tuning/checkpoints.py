"""Deleting the checkpoints of `mbmo.frameworks` that nobody can need any more."""

CHECKPOINTS = "mbmo-checkpoints"  # in a trial's folder. It has a folder for each step, or one for all.
ALL_STEPS = "all"
