"""The best assignment of a model that is too wide for max-product elimination."""
