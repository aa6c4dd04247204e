from seekproxy.cli import main

main(prog_name="seekproxy")
