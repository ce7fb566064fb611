"""The command line: `python -m cuspid COMMAND`."""

import argparse
import sys


def _info(arguments: argparse.Namespace) -> None:
    from cuspid._info import report

    print(report())


def _run(arguments: argparse.Namespace) -> None:
    from cuspid._runner import run

    run(arguments.program)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cuspid")
    commands = parser.add_subparsers(title="commands", required=True)
    info = commands.add_parser("info", help="show devices, libraries, the cache and any mismatch")
    info.set_defaults(run=_info)
    run = commands.add_parser(
        "run",
        help="run a program written for NVIDIA's cuda.core, cuda.bindings and cuda.pathfinder on cuspid",
        usage="%(prog)s (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]",
    )
    run.set_defaults(run=_run, program=sys.argv[2:])
    # What follows `run` is for Python and the program to parse.
    is_run = sys.argv[1:2] == ["run"] and sys.argv[2:3] not in (["-h"], ["--help"])
    if is_run and not sys.argv[2:]:
        run.error("name a script, or a module after -m")
    arguments = parser.parse_args(["run"] if is_run else None)
    arguments.run(arguments)


if __name__ == "__main__":
    main()
