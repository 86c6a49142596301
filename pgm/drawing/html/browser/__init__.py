"""The files that every page carries: its frame, its style sheet and its JavaScript."""
