"""What each name in a model's text stands for, and what could be typed at a place in it."""
