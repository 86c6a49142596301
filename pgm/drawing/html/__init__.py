"""Write a model as one web page, in which a click observes a state and every bar follows."""
