"""Opens the window, or runs `searchdeck` with the given arguments."""

import sys

from environment import run_in_environment

if __name__ == "__main__":
    sys.exit(run_in_environment("searchdeck", *sys.argv[1:], for_development=False))
