from tvnn_cli.main import main

main()
