"""How models and results are pickled, and how the pickles of earlier versions are read."""
