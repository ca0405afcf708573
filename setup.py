"""Builds fcs_hpc._core: Cython modules, linked to C kernels compiled once per vector path."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

SOURCES = Path("cython_ext")
KERNELS = SOURCES / "kernels"
# Cython's own code for memoryviews is two thirds of a module, so all modules share one copy.
SHARED = "fcs_hpc._core._cython"

# Without fused multiply-add, every path and every processor computes the same bits.
FLAGS = ["-ffp-contract=off", "-fno-math-errno"]
# The compiler's target, which in a cross-build is not this machine.
COMPILER = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
X86_64 = subprocess.check_output([*COMPILER, "-dumpmachine"]).startswith(b"x86_64")
if X86_64:
    FLAGS.append("-march=x86-64")  # a site's compiler wrapper may default to its own processor
# Sites put these into CFLAGS, or build Python with them. The first kind would bring one node's
# instructions into the portable path, and the second would change the bits.
UNWANTED = re.compile(
    r"-m(arch=|cpu=|avx|s?sse[34]|fma|f16c|bmi|lzcnt|popcnt|movbe|recip).*"
    r"|-Ofast|-f(fast|unsafe|associative|reciprocal|finite)-math.*|-fno-signed-zeros"
)
# With sanitizers, the usual levels take far longer to compile.
LEVEL = os.environ.get("FCS_HPC_OPTIMIZE")
FLAGS.append("-g1" if LEVEL else "-g0")
KERNEL_FLAGS = [LEVEL or "-O3", *FLAGS, "-std=gnu11", "-fvisibility=hidden"]
KERNEL_FLAGS += ["-Wall", "-Wextra", "-Wno-psabi"]

AVX2 = ["-mavx2", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl"]
# Lets a processor with AVX2 alone test the 64-byte code, slowly.
EMULATE_AVX512 = bool(os.environ.get("FCS_HPC_EMULATE_AVX512"))
if EMULATE_AVX512:
    FLAGS.append("-DFCS_EMULATE_AVX512")

VECTOR_PATHS = {"baseline": (16, [])}  # name: (bytes in a vector, compiler flags)
if X86_64:
    VECTOR_PATHS |= {"avx2": (32, AVX2), "avx512": (64, AVX2 if EMULATE_AVX512 else AVX512)}
MODULE_FLAGS = list(FLAGS)
if X86_64 and os.environ.get("FCS_HPC_THIS_MACHINE"):  # the first `make run`
    macros = subprocess.check_output([*COMPILER, "-march=native", "-dM", "-E", "-"], input=b"")
    only = sum(
        all(f"__{m[2:].upper()}__".encode() in macros for m in one) for one in (AVX2, AVX512)
    )
    VECTOR_PATHS = dict([list(VECTOR_PATHS.items())[only]])
    MODULE_FLAGS.append(f"-DFCS_ONLY_PATH={only}")
# The other modules mostly wait for a kernel, and -O1 compiles them in little over half the time.
BUSY_MODULES = {"anneal", "audit", "domain", "edits", "linkage", "rules", "scoring", "trees"}


class BuildWithKernels(build_ext):
    def build_extensions(self) -> None:
        for command in (self.compiler.compiler_so, self.compiler.linker_so):
            command[:] = [word for word in command if not UNWANTED.fullmatch(word)]
        jobs = [(source, path) for source in sorted(KERNELS.rglob("*.c")) for path in VECTOR_PATHS]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = list(pool.map(lambda job: self.compile_kernel(*job), jobs))
        archive = Path(self.compiler.library_filename("kernels", output_dir=self.build_temp))
        if self.is_stale(archive, objects):
            archive.unlink(missing_ok=True)
            self.compiler.create_static_lib(objects, "kernels", output_dir=self.build_temp)
        for extension in self.extensions:
            # Cython lists the headers that a module includes, but not those that they include.
            headers = [Path(name) for name in extension.depends if name.endswith(".h")]
            extension.depends += {str(one) for header in headers for one in with_headers(header)}
            if extension.name != SHARED and uses_kernels(extension.name):
                extension.extra_objects.append(str(archive))
                extension.depends.append(str(archive))
        self.parallel = self.parallel or os.cpu_count()
        super().build_extensions()

    def build_extension(self, extension: Extension) -> None:
        target = Path(self.get_ext_fullpath(extension.name))
        if self.is_stale(target, [*extension.sources, *extension.depends]):
            sys.stderr.write(f"Compiling the module {extension.name}\n")
        super().build_extension(extension)

    def compile_kernel(self, source: Path, path: str) -> str:
        width, flags = VECTOR_PATHS[path]
        # An archive tells its members apart by base name, so the path is part of that.
        target = Path(self.build_temp, f"{source.stem}_{path}.o")
        # The list of learners is compiled into learners.c, so a new file outdates it.
        learners = sorted((KERNELS / "learners").glob("*.c"))
        inputs = [*with_headers(source), *(learners if source.stem == "learners" else [])]
        if self.is_stale(target, inputs):
            sys.stderr.write(f"Compiling the kernel {source.stem}, for {path}\n")
            macros = [
                ("FCS_PATH", path),
                ("FCS_VECTOR_BYTES", str(width)),
                ("FCS_LEARNERS", " ".join(f"X({learner.stem})" for learner in learners)),
            ]
            (built,) = self.compiler.compile(
                [str(source)],
                output_dir=str(Path(self.build_temp, path)),
                macros=macros,
                include_dirs=[str(KERNELS)],
                extra_postargs=[*KERNEL_FLAGS, *flags],
            )
            os.replace(built, target)
        return str(target)

    def is_stale(self, target: Path, inputs: list) -> bool:
        if self.force or not target.exists():
            return True
        return any(os.path.getmtime(name) > target.stat().st_mtime for name in inputs)


class BuildWithScripts(build_py):
    """Packs the job scripts and workflows, for `fcs-hpc init`."""

    def run(self) -> None:
        super().run()
        for name in () if self.editable_mode else ("slurm", "workflows"):
            self.copy_tree(name, str(Path(self.build_lib, "fcs_hpc", "_shipped", name)))


def with_headers(source: Path) -> set[Path]:
    names = re.findall(r'#include "(.+)"', source.read_text())
    headers = [folder / name for name in names for folder in {source.parent, KERNELS}]
    return {source}.union(*(with_headers(header) for header in headers if header.exists()))


def uses_kernels(module: str) -> bool:
    """Whether the module picks kernels by vector path; the others need no relinking."""
    return "chosen_path()" in SOURCES.joinpath(*module.split(".")).with_suffix(".pyx").read_text()


def extensions() -> list[Extension]:
    modules = sorted((SOURCES / "fcs_hpc" / "_core").glob("*.pyx"))
    sources = {f"fcs_hpc._core.{source.stem}": str(source) for source in modules}
    sources[SHARED] = f"{SHARED.replace('.', '/')}.c"  # Cython writes it
    return cythonize(
        [
            Extension(
                name,
                [source],
                include_dirs=[str(KERNELS)],
                extra_compile_args=[
                    LEVEL or ("-O2" if Path(source).stem in BUSY_MODULES else "-O1"),
                    *MODULE_FLAGS,
                ],
                libraries=["m"],
            )
            for name, source in sources.items()
        ],
        build_dir="build/cython",
        include_path=[str(SOURCES)],
        shared_utility_qualified_name=SHARED,
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
            "initializedcheck": False,
            "auto_pickle": False,
            "binding": False,
        },
    )


setup(
    cmdclass={"build_ext": BuildWithKernels, "build_py": BuildWithScripts},
    # The Makefile compiles after pip, where it shows progress and keeps its objects for next time.
    ext_modules=[] if os.environ.get("FCS_HPC_COMPILE_LATER") else extensions(),
)
