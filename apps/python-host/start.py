"""gpubench runs this in the user's Python, which may be too old for the package beside it."""

import os
import sys

OLDEST = (3, 10)


def start() -> int:
    if sys.version_info[:2] < OLDEST:
        sys.stderr.write("it is Python %d.%d, and gpubench needs %d.%d or later\n"
                         % (sys.version_info[:2] + OLDEST))
        return 1
    here = os.path.dirname(os.path.realpath(__file__))
    usual_path = [entry for entry in sys.path if os.path.realpath(entry) != here]
    usual_writing = sys.dont_write_bytecode
    sys.path, sys.dont_write_bytecode = [here] + usual_path, True
    from gpubench_host import main
    sys.path, sys.dont_write_bytecode = usual_path, usual_writing
    return main.run(*sys.argv[1:])


if __name__ == "__main__":
    sys.exit(start())
