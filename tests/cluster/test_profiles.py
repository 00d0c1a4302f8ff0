import json
import os
import re
import subprocess
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

import mbmo
from mbmo.workers.batch.environment import save_environment
from mbmo.workers.batch.pool import SYSTEMS
from mbmo.workers.batch.profile import Profile
from mbmo.workers.batch.script import job_script

PROFILES = Path(__file__).parents[2] / "cluster"
GOOD = 'scheduler = "slurm"\njobs = 2\nmemory = "4GB"\nwalltime = "01:30:00"\n'


def script(profile, logs, keys):
    save_environment(keys, profile.directives)
    return job_script(SYSTEMS[profile.scheduler](profile, "run"), "tls://127.0.0.1:1", logs, keys)


@pytest.mark.parametrize(
    ("scheduler", "lines"),
    [
        (
            "slurm",
            ["#SBATCH -t 08:00:00", "#SBATCH --cpus-per-task=1", "#SBATCH --mem=3815M", "#SBATCH -A ml"],
        ),
        ("pbs", ["#PBS -l walltime=08:00:00", "#PBS -l select=1:ncpus=1:mem=3815MB", "#PBS -A ml"]),
        ("sge", ["#$ -l h_rt=08:00:00", "#$ -l h_vmem=4G", "#$ -S /bin/bash", "#$ -P ml"]),
    ],
)
def test_a_job_script_asks_for_the_profile_and_keeps_paths_as_text(scheduler, lines, tmp_path, monkeypatch):
    odd = tmp_path / 'it\'s "$(touch ran)" `touch ran`; %j\n#SBATCH'
    odd.mkdir()
    monkeypatch.chdir(odd)
    (odd / "python").write_text('#!/bin/sh\nprintf \'%s\\0\' "$PWD" "$@"\n')
    (odd / "python").chmod(0o700)
    profile = replace(Profile.read(PROFILES / f"{scheduler}.toml"), python=str(odd / "python"), account="ml")
    text = script(profile, odd, odd)
    assert set(lines) <= set(text.splitlines())

    environment = os.environ | {SYSTEMS[scheduler].id_variable: "7"}
    subprocess.run(["bash", "-c", text], cwd=tmp_path, env=environment, check=True)
    folder, *arguments = (odd / "7.log").read_text().split("\0")
    value_of = dict(pairwise(arguments))
    assert (folder, value_of["--tls-key"]) == (str(odd), str(odd / "key.pem"))
    assert 8 * 3600 - 125 <= int(value_of["--lifetime"].rstrip("s")) <= 8 * 3600 - 120
    assert value_of["--dashboard-address"] == "127.0.0.1:0"
    assert not list(tmp_path.rglob("ran"))


@pytest.mark.parametrize(
    ("scheduler", "directives", "request_"),
    [
        ("slurm", [], "#SBATCH --gres=gpu:2"),
        ("slurm", ["--gres=gpu:a100:2"], "#SBATCH --gres=gpu:a100:2"),
        ("pbs", [], "#PBS -l select=1:ncpus=2:mem=3815MB:ngpus=2"),
        ("sge", ["-l gpu_type=a100"], "#$ -l gpu=2"),
        ("sge", ["-l h_vmem=4G,ngpus=2"], "#$ -l h_vmem=4G,ngpus=2"),
    ],
)
def test_a_job_asks_once_for_its_gpus(scheduler, directives, request_, tmp_path):
    (tmp_path / "p").write_text(f"{GOOD.replace('slurm', scheduler)}gpus = 2\ndirectives = {directives}")
    lines = script(Profile.read(tmp_path / "p"), tmp_path, tmp_path).splitlines()
    assert [line for line in lines if line.startswith("#") and re.search("gpu.*2$", line)] == [request_]


@pytest.mark.parametrize(
    ("scheduler", "directives", "requests"),
    [
        ("slurm", ["--gres=lscratch:10"], ["--cpus-per-task=2", "--mem=3815M", "--gres=lscratch:10,gpu:2"]),
        (
            "slurm",
            ["#SBATCH --gres gpumem:20g --mem-per-cpu=1G", "--gres=a:1"],
            ["--cpus-per-task=2", "--gres=gpumem:20g,a:1,gpu:2", "--mem-per-cpu=1G"],
        ),
        ("slurm", ["--cpus-per-gpu=4 -G 2"], ["--mem=3815M", "--cpus-per-gpu=4 -G 2"]),
        (
            "pbs",
            ["-l select=1:gpu_model=a100:mem=9gb"],
            ["-l select=1:gpu_model=a100:mem=9gb:ncpus=2:ngpus=2"],
        ),
        ("pbs", ["-l jobfs=1gb,mem=9gb"], ["-l ncpus=2", "-l ngpus=2", "-l jobfs=1gb,mem=9gb"]),
        ("pbs", ["-l nodes=1:big"], ["-l mem=3815MB", "-l nodes=1:big:ppn=2:gpus=2"]),
        ("pbs", ["-l pmem=1gb"], ["-l select=1:ncpus=2:mem=3815MB:ngpus=2", "-l pmem=1gb"]),
    ],
)
def test_the_users_directives_combine_with_the_profile(scheduler, directives, requests, tmp_path):
    (tmp_path / "p").write_text(
        f"{GOOD.replace('slurm', scheduler)}gpus_per_trial = 2\ndirectives = {directives}"
    )
    lines = SYSTEMS[scheduler](Profile.read(tmp_path / "p"), "run").directives(3815)
    assert [line for line in lines if re.search("cpu|mem|gpu", line)] == requests


@pytest.mark.parametrize("scheduler", ["pbs", "sge"])
def test_a_job_gets_the_drivers_environment_but_keeps_its_own_place(scheduler, tmp_path, monkeypatch):
    text = "it's $(touch ran),\n\udcff"
    own = {"CUDA_VISIBLE_DEVICES": "1", "TMPDIR": "/job", "CHOSEN": "by -v", "JOB_ID": "7", "PBS_JOBID": "7"}
    for name, value in (
        dict.fromkeys(own, "0") | {"ODD": text, "BASH_FUNC_module%%": "() { LOADED=$2\n}"}
    ).items():
        monkeypatch.setenv(name, value)
    setup = ["module load gcc", "export LOADED", "exec env -0"]
    profile = Profile(scheduler, 1, "1GB", "01:00:00", directives=["-v A=1,CHOSEN=x"], setup=setup)
    subprocess.run(["bash", "-c", script(profile, tmp_path, tmp_path)], env=own, check=True)
    seen = dict(
        each.split("=", 1) for each in os.fsdecode((tmp_path / "7.log").read_bytes()).split("\0")[:-1]
    )
    assert seen.items() >= (own | {"ODD": text, "PATH": os.environ["PATH"], "LOADED": "gcc"}).items()


def test_a_profile_as_people_save_it(tmp_path):
    (tmp_path / "clean").write_text(GOOD)
    typed = GOOD.replace('"01:30:00"', "01:30:00").replace("slurm", "SLURM").replace("\n", "\r\n")
    (tmp_path / "typed").write_bytes(typed.encode("utf-8-sig"))
    assert Profile.read(tmp_path / "typed") == Profile.read(tmp_path / "clean")
    assert replace(Profile.read(tmp_path / "clean"), walltime="2-01:00:05").seconds == 49 * 3600 + 5


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"scheduler": "lsf"}, "scheduler must be one of 'slurm', 'pbs', 'sge'"),
        ({"walltime": "30:00"}, "walltime must be hours, minutes and seconds"),
        ({"memory": 4}, 'memory must be a size such as "4GB"'),
        ({"gpus": [0, 1]}, "gpus must be a whole number"),
        ({"gpus": 2, "cores": 1}, "cores must be at least 2"),
        ({"gpus": 3, "gpus_per_trial": 2}, "gpus must be a multiple of gpus_per_trial"),
        ({"gpus_per_trial": 0}, "gpus_per_trial must be a whole number"),
        ({"jobs": 0}, "jobs must be a whole number"),
        ({"queue": "a\ntouch ran"}, "queue must be a name without spaces"),
        ({"directives": "--exclusive"}, "directives must be a list of single lines"),
        ({"partition": "a"}, "it has the key 'partition'; the keys are .*'queue'"),
        ({"memory": None}, "it lacks 'memory'"),
    ],
)
def test_a_malformed_profile_is_refused_by_name(changes, message, tmp_path):
    settings = {"scheduler": "slurm", "jobs": 2, "memory": "4GB", "walltime": "01:30:00"} | changes
    lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items() if value is not None]
    (tmp_path / "profile.toml").write_text("".join(lines))
    with pytest.raises(mbmo.InputError, match=f"profile.toml: {message}"):
        mbmo.Cluster(tmp_path / "profile.toml")


def test_a_machine_without_the_batch_system_says_so(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(mbmo.InputError, match="this machine has no qsub"):
        mbmo.tune(print, {"x": mbmo.Real(0, 1)}, {"a": "min"}, cluster=PROFILES / "pbs.toml")
