from annealab.cli import main

main()
