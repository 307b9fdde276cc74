"""What the build says of a CUDA toolkit that is too old, and of the glibc that a bundle needs."""

import subprocess

import pytest

from harness import REPO
from test_manuals import make


def toolkit(folder, release):
    """The arguments of make for an nvcc that only describes itself."""
    nvcc = folder / "nvcc"
    nvcc.write_text(f"""#!/bin/sh
[ "$1" != --version ] || echo 'Cuda compilation tools, {release}, V1.2.3'
[ "$1" != --list-gpu-code ] || printf 'sm_%s\\n' 100 70 75 80
""")
    nvcc.chmod(0o755)
    return [f"NVCC={nvcc}", f"BUILD={folder}/build"]


@pytest.mark.parametrize("release, cause", [
    ("release 11.8", "is from CUDA 11.8"), ("release 9.2", "is from CUDA 9.2"), ("", "no version")])
def test_an_old_toolkit_is_named_before_anything_is_compiled(tmp_path, release, cause):
    arguments = toolkit(tmp_path, release)
    result = make(*arguments)
    assert result.returncode != 0 and result.stdout == ""
    assert all(words in result.stderr for words in ["CUDA 12.0 or later", cause, "CUDA=0"])
    assert make(*arguments, "clean").returncode == 0
    assert make(*arguments, "CUDA=0", f"{tmp_path}/build/settings").returncode == 0


def test_the_oldest_toolkit_builds_for_turing_and_later(tmp_path):
    settings = tmp_path / "build" / "settings"
    assert make(*toolkit(tmp_path, "release 12.0"), str(settings)).returncode == 0
    assert [word.partition("code=")[2] for word in settings.read_text().split()
            if "code=" in word] == ["sm_75", "sm_80", "sm_100", "compute_100"]


def write_library_that_needs(path, version):
    """It is linked with a stand-in that defines only that version of glibc."""
    folder = path.parents[1]
    (folder / "versions").write_text(f"GLIBC_{version} {{ global: f; }};")
    for source, arguments in [
            ("void f(void) {}", ["-Wl,--version-script=versions", "-o", "libold.so"]),
            ("void f(void); void g(void) { f(); }", ["-L.", "-lold", "-o", path])]:
        subprocess.run(["cc", "-shared", "-fPIC", "-nostdlib", "-xc", "-", *arguments], cwd=folder,
                       input=source, text=True, check=True)


@pytest.mark.parametrize("version, limit, newest", [
    ("2.28", "2.28", "2.28"), ("2.3.4", "2.28", "2.17"), ("2.34", "", "2.34"),
    ("2.29", "2.28", None), ("2.100", "2.28", None), ("ABI_DT_RELR", "2.28", None),
    ("PRIVATE", "2.28", None)])
def test_a_bundle_is_kept_only_if_no_file_needs_a_later_glibc(tmp_path, version, limit, newest):
    bundle = tmp_path / "a bundle"
    bundle.mkdir()
    (bundle / "run-tests").write_text("#!/bin/sh\n")
    write_library_that_needs(bundle / "first.so", version)
    write_library_that_needs(bundle / "second.so", "2.17")
    result = subprocess.run(["sh", REPO / "mk" / "bundle-glibc.sh", bundle, limit],
                            capture_output=True, text=True)
    assert (result.returncode == 0) == bundle.exists() == bool(newest)
    if newest:
        assert result.stdout.endswith(f"needs glibc {newest} or later.\n")
    else:
        assert "first.so needs glibc" in result.stderr and "second.so" not in result.stderr
