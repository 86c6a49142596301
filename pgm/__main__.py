from pgm.shell.cli import main

main()
