"""The book: a static site made from the docs, the executed notebooks and the docstrings."""
