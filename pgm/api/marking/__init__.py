"""Mark many files by one script, each in a child process that can be stopped."""
