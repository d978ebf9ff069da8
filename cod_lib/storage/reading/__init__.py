"""Read tables as people really save them. Data, predictions and scores all come through here."""
