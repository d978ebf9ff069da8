"""Users' files on the way in; the store and the output folder on the way out."""
