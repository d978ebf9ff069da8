"""Answers to a user's own questions. Each folder has its question's numbers, sentences and plots.

    importing/    How do I bring in predictions or scores that were made elsewhere?
    ranking/      Which model is best?
    similarity/   Which models are alike?
    updates/      What changes from an old model to a new one, and where?
    blending/     Is an average of the models better than the best one?
    what_next/    Which algorithm should I try next?
    report/       All the answers for one run, as a web page

`comparison.py` is the one result, through which Python, the notebooks and the commands reach them.
"""
