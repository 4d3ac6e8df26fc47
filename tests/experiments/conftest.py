import json
import subprocess

import pytest

from support import DPRIME


@pytest.fixture
def serve(tmp_path):
    """Starts `dprime read` on loopback, and gives its process and address."""
    processes = []

    def start(spec, reader="A"):
        (tmp_path / "spec.toml").write_text("".join(_toml(spec)))
        arguments = ["read", tmp_path / "spec.toml", "--reader", reader, "--out", tmp_path / "out"]
        process = subprocess.Popen(
            [*DPRIME, *arguments, "--no-browser"], stdout=subprocess.PIPE, text=True
        )
        processes.append(process)
        return process, process.stdout.readline().split()[1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def _toml(table, prefix=""):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _toml(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value)}\n"
