from seekproxy.cli.main import main as commands


def main() -> None:
    # On Windows, click would expand `*.py` and `$NAME` in the arguments that belong to the tool.
    commands(prog_name="seekproxy", windows_expand_args=False)


if __name__ == "__main__":
    main()
