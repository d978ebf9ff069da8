"""Bring in predictions and scores that were made elsewhere.

`sources.py` opens files and DataFrames. Both go through `prediction_tables.py`, which finds each
column's role, and `joining.py`, which gives each case one row. `conversion.py` turns that into
held-out predictions. `score_tables.py` reads per-fold scores for `cod scores`.
"""
