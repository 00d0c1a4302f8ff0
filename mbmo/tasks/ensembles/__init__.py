"""Ensembles of a search's trials. Each is recorded as a further trial, whose extras name its members."""
