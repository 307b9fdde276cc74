"""The man page, completion in real shells, and what `make install` and `make dist` give."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess
import tarfile

import pytest

from harness import PATIENCE_S, PROGRAM, REPO, Checkout, Simbench, parse_json
from test_help import COMMANDS


def make(*arguments, cwd=REPO):
    """As on a host without nvcc."""
    built = os.path.dirname(PROGRAM)
    libraries = [f"SIMRT_LIBRARY={built}/libsimrt.a", f"SIMRT_SHARED={built}/libsimrt.so"]
    return subprocess.run(["make", "NVCC=", *libraries, *arguments], cwd=cwd,
                          env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


def install(stage, program, *arguments):
    """Installs `program` as it is: -o keeps make from building it."""
    return make("-o", program, f"PROGRAM={program}", f"DESTDIR={stage}", "PREFIX=/opt/sb",
                "CUDA=0", *arguments)


def files_below(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("install") / "a stage"
    result = install(stage, PROGRAM, "install")
    assert result.returncode == 0 and result.stderr == ""
    return stage / "opt" / "sb"


@pytest.fixture(scope="module")
def topics(tmp_path_factory):
    """The options that --help gives for each command and workload."""
    simbench = Simbench(tmp_path_factory.mktemp("topics"))
    workloads = parse_json(simbench("bench", "--list", "--json").stdout)["workloads"]
    return {topic: re.findall(r"^  (--[a-z-]+)", simbench(*topic.split(), "--help").stdout, re.M)
            for topic in COMMANDS + [f"bench {each['name']}" for each in workloads]}


def test_man_finds_the_page_and_it_has_every_option_as_one_types_it(prefix, topics):
    result = subprocess.run(
        ["man", "--warnings=w", "-M", prefix / "share" / "man", "simbench"], capture_output=True,
        encoding="utf-8", env={"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": "80"})
    assert result.returncode == 0 and result.stderr == ""
    parts = re.split(r"^   simbench ([a-z]+(?: [a-z][a-z-]*)?)", result.stdout, flags=re.M)
    found = {topic: re.findall(r"(?<=\n\n)       (--[a-z-]+)", text)
             for topic, text in zip(parts[1::2], parts[2::2])}
    assert found == topics
    assert "'simbench bench WORKLOAD --help'" in " ".join(result.stdout.split())
    assert "FAIL_CONTRACT" in result.stdout and "128+N" in result.stdout


class Shell:
    """An interactive shell on a terminal, in which Ctrl-T prints the line and clears it."""

    SETUP = {
        "bash": r"""source "$SHARE/bash-completion/completions/simbench"
                    bind 'set completion-query-items 0'; bind 'set page-completions off'
                    bind 'set show-all-if-ambiguous on'
                    show() { echo "<""<$READLINE_LINE>"">"; READLINE_LINE=; }
                    bind -x '"\C-t": show'""",
        "zsh": r"""fpath=("$SHARE/zsh/site-functions" $fpath); autoload compinit; compinit -u -D
                   LISTMAX=9999; unsetopt list_ambiguous always_last_prompt; bindkey -e
                   show() { print -r "<""<$BUFFER>"">"; BUFFER=; }; zle -N show
                   bindkey '^T' show""",
    }

    def __init__(self, name, prefix, folder):
        self.terminal, theirs = pty.openpty()
        (folder / ".setup").write_text(self.SETUP[name] + "\necho '<<ready>>'\n")
        self.process = subprocess.Popen(
            ["setsid", "--ctty", name, "--norc" if name == "bash" else "-f", "-i"], cwd=folder,
            stdin=theirs, stdout=theirs, stderr=theirs,
            env={"PATH": os.environ["PATH"], "TERM": "dumb", "HOME": str(folder), "COLUMNS": "200",
                 "SHARE": str(prefix / "share")})
        os.close(theirs)
        self.send("source .setup\n")

    def send(self, keys):
        """Returns the line as it then stands, and all that was shown."""
        os.write(self.terminal, keys.encode())
        shown = ""
        while not (line := re.search("<<(.*)>>", shown)):
            assert select.select([self.terminal], [], [], PATIENCE_S)[0], shown
            shown += os.read(self.terminal, 65536).decode(errors="replace")
        return line[1], shown

    def complete(self, typed):
        return self.send(f"simbench {typed}\t\x14")

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture(scope="module", params=["bash", "zsh"])
def shell(request, prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shell")
    (folder / "results" / "first").mkdir(parents=True)
    (folder / "results" / "file.txt").touch()
    (folder / "my lab.json").touch()
    shell = Shell(request.param, prefix, folder)
    yield shell
    shell.close()


@pytest.mark.parametrize("typed, added", [
    ("veri", "fy"), ("--vers", "ion"), ("--manifest my", r"\ lab.json"),
    (r"--manifest my\ lab.json pl", "an"), ("--manifest=x.json run --exec", "ute"),
    ("validate my", r"\ lab.json"), ("run --manifest=my", r"\ lab.json"),
    ("verify results/fi", "rst"), ("run --resume results/fi", "rst"),
    ("run --output res", "ults"), ("verify --key results/fil", "e.txt"),
    ("run --run-id my", ""), ("run --note a=b --exec", "ute"), ("run --case verify --exec", "ute"),
    ("reference --format z", "sh"), ("reference --format=z", "sh"), ("bench lat", "ency"),
    ("bench --li", "st"), ("bench stream --kernel tri", "ad"),
    ("bench stream --device cuda:a", "ll"), ("bench stream --device=cuda:a", "ll"),
    ("bench stream --device cuda:all --csv my", r"\ lab.json"),
    ("soak --duration 1h -- sha256su", "m"), ("soak -- unheard-of my", r"\ lab.json"),
    ("run --profile so", "ak"), ("soak -- unheard-of --durat", ""), ("nonsense --exec", "")])
def test_a_shell_completes(shell, typed, added):
    line, shown = shell.complete(typed)
    assert line.rstrip(" /") == f"simbench {typed}{added}", shown


def test_a_shell_offers_every_command_and_exactly_the_options_of_each(shell, topics):
    assert set(COMMANDS) <= set(shell.complete("")[1].split())
    for topic, options in topics.items():
        shown = shell.complete(f"{topic} --")[1]
        # zsh follows each with " -- " and its help, which may name others.
        offered = re.findall(r"--[a-z][a-z-]*", re.sub(r"  -- .*", "", shown))
        assert set(offered) == {"--help", *options}, shown


def test_uninstall_removes_all_that_install_wrote(tmp_path):
    assert install(tmp_path, PROGRAM, "install").returncode == 0
    assert "opt/sb/share/doc/simbench/docs/manifest.md" in files_below(tmp_path)
    assert make("uninstall", f"DESTDIR={tmp_path}", "PREFIX=/opt/sb").returncode == 0
    assert files_below(tmp_path) == set() and not (tmp_path / "opt/sb/share/doc/simbench").exists()


def test_a_prefix_may_start_with_a_tilde_that_the_shell_left(tmp_path):
    assert install(tmp_path, PROGRAM, "install", "PREFIX=~/my sb", "HOME=/me").returncode == 0
    assert "me/my sb/bin/simbench" in files_below(tmp_path)
    flags = subprocess.run(
        ["pkg-config", "--cflags", "--libs", "simrt"], capture_output=True, text=True, check=True,
        env={**os.environ, "PKG_CONFIG_PATH": str(tmp_path / "me/my sb/lib/pkgconfig")}).stdout
    wanted = {"-I/me/my sb/include", "-L/me/my sb/lib", "-lsimrt_static", "-lhwloc"}
    assert wanted <= set(shlex.split(flags))


def test_install_does_not_drop_the_gpu_code_where_nvcc_is_hidden(tmp_path):
    arguments = ["-o", PROGRAM, f"PROGRAM={PROGRAM}", f"BUILD={tmp_path}", f"DESTDIR={tmp_path}"]
    assert make(*arguments, "install").returncode == 0
    (tmp_path / "settings").write_text("cc -O2 /opt/cuda/bin/nvcc -O3 80 90\n")
    assert "set NVCC" in make(*arguments, "install").stderr
    assert make(*arguments, "install", "CUDA=0").returncode == 0


def test_a_cross_build_installs_and_says_how_to_get_the_manuals(tmp_path, prefix):
    foreign, stage = tmp_path / "foreign", tmp_path / "stage"
    foreign.write_bytes(b"\x7fELF" + bytes(60))
    foreign.chmod(0o755)
    result = install(stage, foreign, "install")
    assert result.returncode == 0 and "NATIVE_SIMBENCH" in result.stderr
    assert len(files_below(prefix) - files_below(stage / "opt" / "sb")) == 3
    assert install(stage, foreign, "install", "NATIVE_SIMBENCH=false").returncode != 0
    assert install(stage, foreign, "install", f"NATIVE_SIMBENCH={PROGRAM}").returncode == 0
    assert files_below(prefix) == files_below(stage / "opt" / "sb")


def test_a_commit_always_gives_the_same_tarball_which_knows_that_commit(tmp_path):
    source = Checkout(tmp_path / "source")
    shutil.copytree(REPO / "mk", source.path / "mk")
    for name in ["Makefile", ".gitattributes"]:
        shutil.copy(REPO / name, source.path)
    # These tests may themselves have come from a tarball.
    embed = source.path / "mk" / "embed.sh"
    embed.write_text(re.sub("commit='[0-9a-f]+'", "commit='$Format:%H$'", embed.read_text()))
    source.git("add", ".")
    source.commit()
    source.git("clone", "-c", "core.autocrlf=input", "-c", "tar.umask=077", ".", "../clone")
    (tmp_path / "clone" / "tracked").write_text("edited\n")
    assert make("dist", cwd=source.path).stderr == ""
    assert "without your changes" in make("dist", cwd=tmp_path / "clone").stderr
    (tarball,) = source.path.glob("build/simbench-*.tar.gz")
    assert tarball.read_bytes() == (tmp_path / "clone" / "build" / tarball.name).read_bytes()
    with tarfile.open(tarball) as tar:
        script = tar.extractfile(tarball.name.removesuffix(".tar.gz") + "/mk/embed.sh").read()
    assert f'sb_commit[] = "{source.head}"'.encode() in subprocess.run(
        ["sh", "-s", "1.0"], input=script, cwd=tmp_path, capture_output=True, check=True).stdout
