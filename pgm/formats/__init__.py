"""Model files. Each reader turns text into statements, and the builder does the checking."""
