"""Change a model, and the text that it was read from."""
