"""Child processes that run trials under limits, for local and dask workers alike."""

FOLDER = "MBMO_WORKER_FOLDER"  # the environment variable with the only folder that a worker ever removes
