"""Installs the stored data of earlier releases from `tests/core/samples`."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

SAMPLES_DIRECTORY = Path(__file__).parents[2] / "core/samples"


def install_sample(api, sample_directory):
    """Install the settings, keys and ledger of `sample_directory` without opening them."""
    api.paths.data.mkdir(parents=True, exist_ok=True)
    for path in (api.paths.settings, api.paths.key_file):
        shutil.copyfile(sample_directory / path.name, path)
    with closing(sqlite3.connect(api.paths.ledger)) as connection:
        connection.executescript((sample_directory / "usage.sql").read_text("utf-8"))


def install_0_1_0_bridge(api, dsh_home):
    """Replace the bridge in the connected `dsh_home` with the files that version 0.1.0 wrote."""
    bridge_directory = dsh_home / "searchdeck"
    for module in bridge_directory.glob("*.mjs"):
        module.unlink()
    shutil.copytree(SAMPLES_DIRECTORY / "0.1.0/bridge", bridge_directory, dirs_exist_ok=True)
    directories = [str(path) for path in (*api.paths, dsh_home)]
    arguments = ["-E", "-P", "-X", "utf8", "-m", "searchdeck.worker", *directories]
    config = {"python": sys.executable, "arguments": arguments, "oldest_dsh": "0.2.1-rc.2"}
    (bridge_directory / "worker.json").write_text(json.dumps(config))
