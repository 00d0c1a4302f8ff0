"""From users' files to rows that a learner can take."""

from mbmo.tasks.data.dataset import Dataset, demo_dataset
from mbmo.tasks.data.preprocessing import preprocessor
from mbmo.tasks.data.reading import read_dataset

__all__ = ["Dataset", "demo_dataset", "preprocessor", "read_dataset"]
