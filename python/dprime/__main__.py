from dprime.cli.commands import main

main()
