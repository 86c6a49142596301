"""The child process of `pgm mark`, in which the REPL runs a script on one file after another."""
