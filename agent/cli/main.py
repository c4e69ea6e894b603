"""The `doorward` command. Every child process imports this module again, so it imports next to nothing."""

import sys


def main() -> None:
    from agent import environment

    environment.prepare()
    from agent.cli.app import execute

    sys.exit(execute(sys.argv[1:]))
