from mbmo.cli import main

main()
