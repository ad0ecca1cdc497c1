from radbench.cli.main import main

main()
