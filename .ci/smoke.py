"""Checks an installed dprime: its core, its packaged files and the README's jobs."""

import os
import re
import subprocess
import sys
import tempfile
from importlib import resources
from pathlib import Path

import numpy as np

import dprime as dp

assert "site-packages" in dp.__file__
image, transfer = np.eye(9, 12, dtype=np.float32), np.arange(63.0).reshape(9, 7)
expected = np.fft.irfft2(np.fft.rfft2(image) * transfer, image.shape)
np.testing.assert_allclose(dp.filter_images(image, transfer), expected, atol=1e-4)
np.testing.assert_allclose(dp.filter_images(image.astype(float), transfer), expected, atol=1e-5)
assert (resources.files("dprime") / "experiments" / "page.js").is_file()
with tempfile.TemporaryDirectory() as folder:
    dp.run("two-minutes", seed=1, out=folder)
    assert len(dp.load(folder).tables["trials"]) == 80
with tempfile.TemporaryDirectory() as folder:
    readme = (Path(__file__).parents[1] / "README.md").read_text("utf-8")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, code in re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", readme):
        program = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
        subprocess.run([*program, code], cwd=folder, env=env, check=True)
print("The installed dprime works.")
