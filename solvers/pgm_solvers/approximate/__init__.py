"""Answers for models too wide to eliminate: beliefs, certain bounds, and the best assignment."""
