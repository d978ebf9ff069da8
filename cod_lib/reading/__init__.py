"""Turn what a user gives into tables and lists: CSV, xlsx, Parquet, JSON, ARFF, parameters."""
