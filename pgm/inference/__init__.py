"""Questions about a named model: put to the solvers, with the answers named again."""
