"""The text of models and queries, read into statements."""
