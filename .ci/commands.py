"""Runs every command of an installed dprime, and reads every format, on files that it writes."""

import os
import signal
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

import distributed
import h5py
import nibabel
import numpy as np
import pandas as pd
import pydicom
import SimpleITK
import tifffile
from PIL import Image
from scipy.io import savemat

import dprime as dp

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from dicom_files import write_slice
from phantom_scans import simulated_phantom

DPRIME = str(Path(sys.executable).with_name("dprime"))
DETECTABILITY = """kind = "detectability"
sets = [{ absent = "scan", slices = "1-11" }]
targets = [{ center = [20, 20], diameter = 6, contrast = 10 }]
"""
rng = np.random.default_rng(1)


def run(*arguments: str) -> str:
    return subprocess.run([DPRIME, *arguments], check=True, stdout=subprocess.PIPE).stdout.decode()


def formats() -> None:
    stack = rng.integers(0, 4000, (5, 32, 36)).astype(np.uint16)
    np.savez("a.npz", stack)
    savemat("a.mat", {"a": np.moveaxis(stack, 0, -1)})
    with h5py.File("a.h5", "w") as file:
        file["a"] = stack
    nibabel.save(nibabel.Nifti1Image(stack.T, np.eye(4)), "a.nii.gz")
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(stack), "a.mha")
    tifffile.imwrite("a.tif", stack, compression="lzw")
    write_slice(Path("a.dcm"), stack, 0, pydicom.uid.JPEG2000Lossless, RescaleIntercept=0)
    for index, image in enumerate(stack):
        Image.fromarray(image).save(f"{index}.png")
    for path in [*Path().glob("a.*"), "*.png"]:
        assert np.array_equal(dp.read_images(path), stack), path
    samples = Path(pydicom.__file__).parent / "data/test_files"
    pair = (dp.read_images(samples / f"MR_small{end}.dcm") for end in ("", "_jpeg_ls_lossless"))
    assert np.array_equal(*pair)


def studies() -> None:
    assert "Usage" in run("--help")
    assert "threads" in run("info")
    run("examples", "simulated")
    for z in range(12):
        write_slice(Path(f"scan/{z}"), rng.normal(1000, 10, (40, 40)), z)
    assert "40 x 40" in run("info", "scan")
    Path("own.toml").write_text(DETECTABILITY)
    run("run", "own.toml")
    Path("mine.toml").write_text(run("new", "contrast-detail"))
    small = ["--set=noise.shape=64", "--set=signal.diameters=[8,16]", "--set=fields=32"]
    with distributed.LocalCluster(n_workers=1, processes=True, dashboard_address=None) as cluster:
        run("run", "mine.toml", *small, "--scheduler", cluster.scheduler_address)
    run("run", "judy-swensson-1987", *(f"--set=simulation.{k}=99" for k in ("present", "absent")))


def phantom() -> None:
    rods = [(70, 128, 9, 900, slice(4, 8)), (186, 128, 6, 20, slice(4, 8))]
    np.save("phantom.npy", simulated_phantom(rng, rods, count=8))
    run("phantom", "phantom.npy", "--spacing=0.8", "--out", "may")
    assert "tolerances hold" in run("run", "may/spec.toml", "--set=baseline=.", "--out", "june")


def ratings() -> None:
    rows = [f"{r},{m},{c},{c % 2},{rng.normal(c % 2)}" for r, m, c in np.ndindex(3, 2, 40)]
    rows[0] = "0,0,0,0,0.9999999999999999"
    Path("r.csv").write_text("\n".join(["reader,modality,case,truth,rating", *rows]))
    assert 1 - 2**-53 in dp.read_ratings("r.csv")["rating"].tolist()
    run("roc", "r.csv", "--out", "roc")
    pd.read_csv("r.csv").to_excel("r.xlsx")
    run("roc", "r.xlsx", "--endpoint=sensitivity", "--threshold=0.5", "--size-for=0.1", "--out=x")
    assert dp.load("x").summary
    trials = [f"{a},{int(rng.normal(a / 5, 1.4) > 0)}" for a in [2, 5, 10, 20] * 50]
    Path("t.csv").write_text("\n".join(["amplitude,correct", *trials]))
    assert "the threshold is" in run("threshold", "t.csv", "--out", "threshold")


def experiment() -> None:
    command = [DPRIME, "read", "two-minutes", "--reader", "A", "--out", "trials", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = next(word for line in server.stdout for word in line.split() if "://" in word)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"<html" in direct.open(address, timeout=60).read()
        finally:
            server.send_signal(signal.SIGTERM)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for check in (formats, studies, phantom, ratings, experiment):
            check()
    print("Every command works.")
