"""Read rows of data, fit tables to them, and predict from them."""
