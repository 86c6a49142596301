"""The named model, and the one builder that checks statements from any source."""
