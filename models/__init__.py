"""The bundled models, as package data."""
