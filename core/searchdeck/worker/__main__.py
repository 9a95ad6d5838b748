"""Started by the bridge as `python -m searchdeck.worker CONFIG_DIR DATA_DIR DSH_HOME`."""

import logging
import signal
import sys
from pathlib import Path

from searchdeck.api import CoreApi, Paths
from searchdeck.api.logs import create_log_handler
from searchdeck.shutdown import serve_then_exit
from searchdeck.worker.server import Worker


def main() -> None:
    config, data, dsh_home = map(Path, sys.argv[1:])
    paths = Paths(config, data)
    logging.basicConfig(handlers=[create_log_handler(paths.worker_log, paths)])
    # Ctrl-C in DSH's terminal reaches us too, and often means only "stop this turn".
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    worker = Worker(CoreApi(paths, dsh_home), dsh_home, sys.stdout.buffer)
    serve_then_exit(lambda: worker.read_requests(sys.stdin.buffer), worker.close)


if __name__ == "__main__":
    main()
