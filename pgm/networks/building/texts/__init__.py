"""From the text of a model to its network, its faults and its names."""
