"""Each policy's compiled code has the instruction that it names, and no other policy's."""

import re
import shutil
import subprocess

import pytest

from harness import REPO, parse_json

MODIFIERS = re.compile(r"^\s*(?:@\S+ )?((?:ld|st)\.\S*global\S*|fence\S*|membar\S*)", re.M)


def compile_to_text(compiler, *arguments):
    if not shutil.which(compiler):
        pytest.skip(f"it needs {compiler}")
    return subprocess.run([compiler, "-I.", "-Ilib", *arguments, "-o", "/dev/stdout"], cwd=REPO,
                          check=True, stdout=subprocess.PIPE, text=True).stdout


def policy_names(simbench):
    """As users type them, in the order of the constants."""
    workloads = parse_json(simbench("bench", "--list", "--json").stdout)["workloads"]
    (access,) = [each for each in workloads if each["name"] == "access"]
    (policy,) = [each for each in access["params"] if each["name"] == "policy"]
    return policy["choices"][:-1]


@pytest.mark.parametrize("source", ["access", "visibility"])
def test_a_gpu_kernel_moves_data_only_as_its_policy_says(simbench, source):
    names = policy_names(simbench)
    ptx = compile_to_text("nvcc", "-std=c++17", "-O3", "-arch=compute_80", "-ptx",
                          f"kernels/cuda/{source}.cu")
    kernels = {names[int(re.match(r"\S*sb_policy(\d+)E", body)[1])]: MODIFIERS.findall(body)
               for body in ptx.split(".entry ")[1:]}
    assert sorted(kernels) == sorted(names[3:19])
    for name, instructions in kernels.items():
        data = {each for each in instructions if each.endswith(".v2.u64")}
        assert {each.replace(".global", "") for each in data} == {f"{name}.v2.u64"}
        # What is left are flags and reports. An acquire or a fence would empty the cache on trial.
        rest = {each for each in instructions if each not in data
                and not re.fullmatch(r"st\.global(\.v[24])?\.u(32|64)", each)}
        ordered = name in ("ld.acquire.sys", "st.release.sys")
        assert rest == (set() if source == "access" else
                        {"ld.acquire.sys.global.u32", "st.release.sys.global.u32"} if ordered else
                        {"ld.relaxed.sys.global.u32", "st.relaxed.sys.global.u32"}), name


@pytest.mark.parametrize("compiler, load, store, flush, fence", [
    ("x86_64-linux-gnu-gcc", "movntdqa", "movntdq", "clflushopt", "mfence"),
    ("aarch64-linux-gnu-gcc", "ldnp", "stnp", "civac", "dsb"),
])
def test_a_cpu_policy_has_its_instructions_and_no_others(compiler, load, store, flush, fence):
    text = compile_to_text(compiler, "-std=c11", "-O2", "-S", "kernels/cpu/access.c")
    functions = re.findall(r"^((?:read|write)_[a-z_]+)[.\w]*:\n(.*?)\.cfi_endproc", text,
                           re.M | re.S)
    special = {load, store, flush, fence}
    assert {name: special & set(re.findall(r"\w+", body)) for name, body in functions} == {
        "read_plain": set(), "write_plain": set(),
        "read_non_temporal": {load, fence}, "write_non_temporal": {store, fence},
        "read_flushed": {flush, fence}, "write_flushed": {flush, fence}}
