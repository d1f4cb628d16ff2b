from goldgate.cli.main import main

main()
