"""What srun is asked for, and limits that need a slurmdbd. tests/integration has Slurm itself."""

import hashlib

import pytest

from harness import case, parse_json
from remote import fleet, host

pytestmark = pytest.mark.usefixtures("fake_ssh")

STEP = {"SLURM_JOB_ID": "7"}


def rack(simbench, options=(), **keys):
    return fleet(rack=host(simbench, case("a", timeout=100, exit_grace=0), transport="slurm",
                           slurm_options=list(options), **keys))


def stand_ins(simbench, **scripts):
    for name in "srun", "squeue", "sinfo", "scontrol", "scancel", "sacctmgr":
        simbench.write(f'#!/bin/sh\necho "$@" >> "$0.words"\n{scripts.get(name, "")}\n',
                       f"bin/{name}").chmod(0o755)


@pytest.mark.parametrize("options", [
    "--nodes=2", "--nodes 2", "-N2", "-N 2", "-vN2", "-N1-4", "-n2", "--ntasks 8", "-w n2",
    "--nodel=n2", "--nodelist n1", "-F list", "--ntasks-per-n=8", "--tasks-per-node 2",
    "--ntasks-per-gpu=1", "-l", "-sl", "--lab", "-o log", "--inp=none",
    "--pty", "--test", "--exclusive : -p other"])
def test_an_option_that_would_be_overridden_is_refused(simbench, options):
    path = simbench.write(rack(simbench, options.split(), hosts=["n[1-2]"]))
    errors = simbench("plan", "--manifest", path, status=2).stderr
    assert "slurm_options: leave out '" in errors


@pytest.mark.parametrize("options, keys", [([], {"host": "n[1-2]"}), (["-wn2"], {"host": "n1"})])
def test_several_nodes_cannot_pass_for_one_host(simbench, options, keys):
    path = simbench.write(rack(simbench, options, **keys))
    assert "list the nodes in 'hosts'" in simbench("plan", "--manifest", path, status=2).stderr


@pytest.mark.parametrize("options, env, words", [
    ("", {}, "--time=11 --exclusive --nodes=1"),
    ("-N1 -n 1 --ntasks-per-node=1 -Q", {}, "--time=11 --exclusive --nodes=1"),
    ("-D /tmp --ch=/tmp -w n[1-2]", {}, "--time=11 --exclusive --nodes=1 -w n[1-2]"),
    ("-c8", {}, "--time=11 --exclusive --nodes=1 --ntasks=1 -c8"),
    ("-vst 5", {}, "--nodes=1 -v -s -t 5"),
    ("--overs --time-min=3 -pn2 -w n1", {},
     "--time=11 --nodes=1 --overs --time-min=3 -pn2 -w n1"),
    ("--exclus=user -A -N2", {}, "--time=11 --nodes=1 --exclus=user -A -N2"),
    ("--exclusive", STEP, "--nodes=1 --ntasks=1"),
    ("--jobi 7", {}, "--nodes=1 --ntasks=1 --jobi 7"),
    ("", {**STEP, "SLURM_STEP_ID": "0"}, "--overlap --nodes=1 --ntasks=1"),
    ("--jobid=8", {**STEP, "SLURM_STEP_ID": "0"}, "--nodes=1 --ntasks=1 --jobid=8")])
def test_options_are_read_as_srun_reads_them(simbench, options, env, words):
    path = simbench.write(rack(simbench, options.split()))
    plan = simbench("plan", "--manifest", path, "--json", env={"SLURM_JOB_ID": "", **env})
    command = parse_json(plan.stdout)["remote_hosts"][0]["command"]
    assert [word for word in command[2:-1] if word != "--chdir=/"] == words.split()


def test_only_variables_that_narrow_nothing_reach_srun(simbench):
    kept = ["SLURM_CONF", "SLURM_ACCOUNT", "SLURM_PARTITION", "SLURM_JOB_ID"]
    dropped = ["SLURM_GPUS_PER_TASK", "SLURM_TRES_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_CPU_BIND",
               "SLURM_STEP_GRES", "SLURM_MEM_PER_CPU", "SLURM_EXPORT_ENV", "SRUN_OUTPUT",
               "SLURM_JOB_NODELIST", "SLURM_OF_A_LATER_VERSION", "CUDA_VISIBLE_DEVICES"]
    stand_ins(simbench, srun='env > "$0.env"; exec /bin/sh')
    archive = simbench.campaign(rack(simbench), env=dict.fromkeys(kept + dropped, "1"))
    names = {line.split("=")[0] for line in (simbench.folder / "bin/srun.env").open()}
    assert names & {*kept, *dropped} == set(kept)
    assert "does not show which GPUs job 1 holds" in archive.output.stderr


@pytest.mark.parametrize("longest", [5, 1])
def test_a_time_that_the_qos_refuses_gives_way_to_the_next_lower_limit(simbench, longest):
    stand_ins(simbench, sacctmgr=r"printf 'a|1-00:00:00\nb|00:05:00\nc|\nd|00:09:00\n'",
              srun=f'[ "${{2#--time=}}" -gt {longest} ] || exec /bin/sh\n'
                   "echo srun: error: QOSMaxWallDurationPerJobLimit >&2; exit 1")
    archive = simbench.campaign(rack(simbench), env={"SLURM_JOB_ID": ""}, status=int(longest < 5))
    asked = [line.split()[1] for line in (simbench.folder / "bin/srun.words").open()]
    assert asked == [f"--time={minutes}" for minutes in (11, 9, 5)]
    assert ("over the QOS's time limit; set --time" in archive.row("a")["reason"]) == (longest < 5)


@pytest.mark.parametrize("options, cancelled", [([], True), (["-M", "other"], False)])
def test_a_job_id_of_another_cluster_is_not_cancelled_here(simbench, options, cancelled):
    stand_ins(simbench, srun="echo srun: job filter is on >&2; echo srun: job 7 queued >&2; exit 1")
    simbench.campaign(rack(simbench, options), status=1, env={"SLURM_JOB_ID": ""})
    words = simbench.folder / "bin/scancel.words"
    assert (words.exists() and words.read_text()) == (cancelled and "--quiet 7\n")


def test_an_archive_with_an_option_that_is_now_refused_still_verifies(simbench):
    stand_ins(simbench, srun="exec /bin/sh")
    archive = simbench.campaign(rack(simbench, ["--nodes=1"]), env={"SLURM_JOB_ID": ""})
    snapshot = archive.path / "manifest.snapshot.json"
    snapshot.write_text(snapshot.read_text().replace("--nodes=1", "--nodes=2"))
    simbench.write({**archive.campaign,
                    "snapshot_sha256": hashlib.sha256(snapshot.read_bytes()).hexdigest()},
                   archive.path / "campaign.json")
    archive.reseal()
    simbench("verify", archive.path)
