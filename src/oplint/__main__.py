from oplint.cli import main

main()
