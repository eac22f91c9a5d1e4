from gca.cli import main

main()
