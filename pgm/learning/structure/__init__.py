"""Find a network for a raw table: what to make of each column, and then the arcs."""
