"""Builds with other compilers and for Arm, compares the bits, and runs the kernels' tests.

python -m tests.portability [gcc8] [clang] [arm]

It needs an x86-64 machine with micromamba, and Debian's clang, qemu-user, gcc-aarch64-linux-gnu
and libc6-dev-arm64-cross.
"""

import json
import os
import re
import subprocess
import sys
from importlib import metadata

from tests.support import ROOT

FOLDER = ROOT / "build" / "portability"
SITE_FLAGS = "-march=skylake-avx512 -mavx512f -mfma -ffast-math"
"""What -march=native means on a newer login node, and what else a site may have set."""
PYTHON = "python{}.{}".format(*sys.version_info)
ARM_PACKAGES = ("numpy", "scipy", "pandas", "scikit-learn", "h5py", "xgboost-cpu", "statsmodels")
ARM_PACKAGES += ("chardet", "pint", "sympy", "tqdm", "pytest", "pytest-xdist", "hypothesis")
KERNEL_TESTS = ("tests/core", "tests/learners", "tests/synergy/test_scorers.py")
KERNEL_TESTS += tuple(f"tests/terms/test_{name}.py" for name in ("fitter", "score_tests", "curves"))
KERNEL_TESTS += ("tests/baselines/test_oracles.py", "tests/law/test_kernel.py")
WIDER = {"baseline": r"\tv[a-z]|%[yz]mm", "avx2": r"%zmm|%k[0-7]|\tvf(n)?m(add|sub)"}
"""In a disassembly, what a path must not have."""


def run(*command, **options):
    return subprocess.run([*map(str, command)], check=True, text=True, cwd=ROOT, **options).stdout


def installed(name, *packages):
    if not (prefix := FOLDER / f"{name}-tools").exists():
        run("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", *packages)
    return prefix


def gcc8():
    """Return the variables for the build, and the Python that runs it."""
    compiler = installed("gcc8", "gcc_impl_linux-64=8") / "bin" / "x86_64-conda-linux-gnu-gcc"
    return {"CC": str(compiler), "CFLAGS": SITE_FLAGS}, [sys.executable]


def clang():
    return {"CC": "clang", "CFLAGS": SITE_FLAGS}, [sys.executable]


def arm():
    prefix = installed("arm", "--platform", "linux-aarch64", PYTHON.replace("n", "n="))
    if not (packages := prefix / "lib" / PYTHON / "site-packages").joinpath("numpy").exists():
        wheels = ["--platform=manylinux_2_28_aarch64", "--platform=manylinux2014_aarch64"]
        wanted = [f"{name}=={metadata.version(name)}" for name in ARM_PACKAGES]
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:"]
        run(*pip, f"--target={packages}", *wheels, *wanted)
    variables = {"CC": "aarch64-linux-gnu-gcc", "SETUPTOOLS_EXT_SUFFIX": ".so"}
    variables["CFLAGS"] = f"-I{prefix / 'include' / PYTHON}"
    return variables, ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", prefix / "bin" / PYTHON]


def fingerprints(python, environment):
    module = "tests.portability.fingerprints"
    return json.loads(run(*python, "-m", module, env=environment, stdout=subprocess.PIPE))


def check_instructions(folder):
    """The Cython modules belong to the portable path."""
    objects = [one for one in folder.rglob("*.o") if not one.stem.endswith("_avx512")]
    assert objects
    for one in objects:
        code = run("objdump", "--disassemble", "--no-show-raw-insn", one, stdout=subprocess.PIPE)
        found = re.search(WIDER["avx2" if one.stem.endswith("_avx2") else "baseline"], code)
        assert not found, f"{one} has an instruction of a wider path: {found[0]}"


def check(name, expected):
    (variables, python), folder = TOOLS[name](), FOLDER / name
    build = ["build", f"--build-base={folder}", f"--build-lib={folder / 'lib'}"]
    run(sys.executable, "setup.py", "--quiet", *build, env=os.environ | variables)
    if name != "arm":
        check_instructions(folder)
    environment = os.environ | {"PYTHONSAFEPATH": "1", "PYTHONPATH": f"{folder / 'lib'}:{ROOT}"}
    for path, found in fingerprints(python, environment).items():
        differing = [case for case in expected if found[case] != expected[case]]
        assert not differing, f"{name} gives other bits on its path {path}: {differing}"
        print(f"{name}, {path}: the same bits in all {len(expected)} searches", flush=True)
    # Under qemu, a test cannot start another Python.
    skipped = ["-k", "not within_the_cache"] if name == "arm" else []
    run(
        *python, "-m", "pytest", "-q", "-o", "pythonpath=", *skipped, *KERNEL_TESTS, env=environment
    )


TOOLS = {"gcc8": gcc8, "clang": clang, "arm": arm}

if __name__ == "__main__":
    usual = fingerprints([sys.executable], os.environ)["baseline"]
    for name in sys.argv[1:] or TOOLS:
        check(name, usual)
