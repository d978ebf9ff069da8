"""`report.html`: a comparison's findings and figures, as one page that needs no network."""
