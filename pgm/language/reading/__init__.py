"""Read the text of a model: parse it, and turn its tree into statements."""
