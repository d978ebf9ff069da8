"""The files of a run's folder, and the rules for when they are reused, replaced or deleted."""
