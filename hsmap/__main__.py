from hsmap.cli.main import main

main()
