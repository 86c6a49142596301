"""Answers as immutable values that print well."""
