"""dprime's FFTW is its own, whatever else the process has loaded."""

import subprocess

from support import python

# Both the calls that dprime makes, and some that FFTW makes of itself.
FUNCTIONS = ("plan_many_dft", "execute_dft", "destroy_plan", "the_planner", "malloc_plain")

USE_BOTH_PRECISIONS = """
import hashlib, numpy as np, dprime as dp
noise = dp.PowerLawNoise(3, 32)
print(hashlib.sha256(noise.sample(2, seed=1)).hexdigest(), noise.variance, dp.info()["FFTW"])
"""


def test_a_global_library_with_fftws_names_takes_no_call(tmp_path):
    """`import mkl` loads one."""
    source, library = tmp_path / "rival.cpp", tmp_path / "librival.so"
    lines = ["#include <cstdlib>", 'extern "C" const char fftwf_version[] = "rival";']
    for prefix in ("fftw", "fftwf"):
        lines += [f'extern "C" void {prefix}_{name}() {{ std::abort(); }}' for name in FUNCTIONS]
    source.write_text("\n".join(lines))
    subprocess.run(["c++", "-shared", "-fPIC", source, "-o", library], check=True)
    load = f"import ctypes; ctypes.CDLL({str(library)!r}, ctypes.RTLD_GLOBAL)"
    assert python(load + USE_BOTH_PRECISIONS) == python(USE_BOTH_PRECISIONS)
