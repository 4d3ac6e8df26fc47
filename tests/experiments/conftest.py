import subprocess

import pytest
import tomlkit

from support import DPRIME


@pytest.fixture
def serve(tmp_path):
    """Starts `dprime read` on loopback, and gives its process and address."""
    processes = []

    def start(spec, reader="A", *options):
        (tmp_path / "spec.toml").write_text(tomlkit.dumps(spec), "utf-8")
        arguments = ["read", tmp_path / "spec.toml", "--reader", reader, "--out", tmp_path / "out"]
        process = subprocess.Popen(
            [*DPRIME, *arguments, "--no-browser", *options], stdout=subprocess.PIPE, text=True
        )
        processes.append(process)
        return process, process.stdout.readline().split()[1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()
