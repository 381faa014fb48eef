from reliq_cli.main import main

main()
