"""The command line: `python -m cuspid COMMAND`."""

import argparse


def _info(arguments: argparse.Namespace) -> None:
    from cuspid._info import report

    print(report())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cuspid")
    commands = parser.add_subparsers(title="commands", required=True)
    info = commands.add_parser("info", help="show devices, libraries, the cache and any mismatch")
    info.set_defaults(run=_info)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
