"""Child processes that run trials under limits, for local and dask workers alike."""
