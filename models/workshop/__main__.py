"""The command line: one subcommand for each network or tool."""

import argparse
import sys

from workshop import InputError, kinect
from workshop.evgs import command as evgs
from workshop.pattern import command as pattern
from workshop.signature import command as signature


def main() -> None:
    parser = argparse.ArgumentParser(prog="workshop", description=sys.modules["workshop"].__doc__)
    commands = parser.add_subparsers(required=True)
    modules = {"pattern": pattern, "evgs": evgs, "signature": signature, "kinect": kinect}
    for name, module in modules.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    args = parser.parse_args()
    try:
        args.run(args)
    except (InputError, OSError) as error:
        sys.exit(f"workshop: {error}")
    except KeyboardInterrupt:
        sys.exit("workshop: interrupted; the same command goes on from the last checkpoint")


if __name__ == "__main__":
    main()
