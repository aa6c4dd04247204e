from seekproxy.cli.main import main

main(prog_name="seekproxy")
