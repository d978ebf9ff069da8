"""Split the tasks, and fit each algorithm on each split, in worker processes or on Dask."""
