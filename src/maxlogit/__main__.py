from maxlogit.cli import main

main()
