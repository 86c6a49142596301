"""The junction tree as working: moralising, triangulating, and each message."""
