"""Go on parsing after a syntax error, and tell which other faults follow from it."""
