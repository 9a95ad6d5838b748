"""Benchmarks `backup` and `restore` with a key for every provider, and with one key."""

import subprocess
from functools import partial

from benchmarks.features import make_site_list
from benchmarks.measurement import Measurement, sample_interleaved, time_call
from searchdeck.storage.installation import build_launch_command
from tests.support.fakes.services import FAKE_SERVICES
from tests.support.sandbox import save_key


def time_command(*arguments):
    """Return the run time of the command `arguments` in milliseconds, given a passphrase."""
    command = build_launch_command(*arguments)
    return time_call(partial(subprocess.check_output, command, input=b"spring tide tables\n"))


def sample_commands(path):
    """Return the run times of a backup to `path` with keys, and of its restoration."""

    def time_backup():
        path.unlink(missing_ok=True)
        return time_command("backup", str(path), "--with-keys")

    return sample_interleaved(time_backup, partial(time_command, "restore", str(path)), rounds=2)


def run_benchmarks(api, home):
    save_key(api, "tavily")
    small_series = sample_commands(home / "small.backup")
    for id in FAKE_SERVICES:
        save_key(api, id)
    api.settings.configure({"results.blocked_sites": make_site_list(200)})
    large_series = sample_commands(home / "large.backup")
    names = ("backup --with-keys", "restore")
    for name, large, small in zip(names, large_series, small_series, strict=True):
        label = f"`searchdeck {name}`, every provider and 200 blocked sites"
        yield Measurement(label, large, "one key", small)
