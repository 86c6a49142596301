"""The commands, and the two ways to give them: the command line and the REPL."""
