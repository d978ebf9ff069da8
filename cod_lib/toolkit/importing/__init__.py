"""Bring in predictions and scores that were made elsewhere.

`prediction_files.py` and `prediction_frames.py` find the models' columns, and `conversion.py`
turns those into held-out predictions. `score_tables.py` reads per-fold scores for `cod scores`.
"""
