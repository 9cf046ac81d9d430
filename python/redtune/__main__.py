from redtune.command import main

main()
