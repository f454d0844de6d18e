from citehop.cli.app import main

main()
