"""Runs of several processes: on this machine's loopback, and between two network namespaces that the test makes."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from fantomes import FantomesError
from fantomes_training import evaluate, train
from fantomes_training.output import TrainingError
from running import COMMAND, UPDATE, logged_steps, saved_steps, train_tiny, wait_for, write_config

TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
# `fantomes train`, with a short patience and no unpickling. Each rank leaves the hashes of its weights and its games.
SCRIPT = """
import datetime, hashlib, os, pathlib, pickle, psutil
import torch.distributed.distributed_c10d as c10d
from stable_baselines3.common.callbacks import BaseCallback
import fantomes_training
from fantomes_training import cli, train
from fantomes_training.ppo import ranks

class Fingerprint(BaseCallback):
    def _on_step(self):
        return self.num_timesteps < int(os.environ.get("STOP_AT", 2**60))
    def _on_training_end(self):
        weights = b"".join(p.detach().numpy().tobytes() for p in self.model.policy.parameters())
        digests = [hashlib.sha256(data).hexdigest() for data in (weights, self.locals["observations"].tobytes())]
        pathlib.Path("hashes" + os.environ["RANK"]).write_text(" ".join(digests))

def train_and_hang_up(*arguments, **options):
    run = train(*arguments, **options, callbacks=[Fingerprint()])
    assert psutil.Process().net_connections() == []  # a thread of gloo that lives on can abort Python's exit
    return run

pickle.loads = pickle.load = c10d._unpickler = None
ranks.SILENCE = datetime.timedelta(seconds=8)
fantomes_training.train = train_and_hang_up
cli.main()
"""


@contextmanager
def started(*command, cwd=None, **variables):
    """Whatever happens in the test, none of its processes outlives it."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(list(map(str, command)), cwd=cwd, env=environment, **pipes) as job:
        try:
            yield job
        finally:
            for process in family(job) if job.poll() is None else ():
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def family(job):
    return [process := psutil.Process(job.pid), *process.children(recursive=True)]


def assert_same_weights_from_other_games(*files):
    first, second = (file.read_text().split() for file in files)
    assert (first[0] == second[0], first[1] == second[1]) == (True, False)


def test_two_ranks_stay_on_loopback_survive_a_kill_and_resume_under_torchrun_or_alone(tmp_path):
    ppo = {"num_envs": 128, "n_steps": 16, "batch_size": 256}
    settings = {"game": "ludicitude", "total_steps": 40 * 4096, "checkpoint_every": 8192, "temperature": 0}
    config, run = write_config(tmp_path / "two.yaml", ppo=ppo, network={"width": 64}, **settings), tmp_path / "run"
    with started(*COMMAND, "train", config, "--out", run, "--ranks", 2, GLOO_SOCKET_IFNAME="none") as job:
        wait_for(lambda: saved_steps(run), lambda: job.poll() is None)
        listening = {c.laddr.ip for p in family(job) for c in p.net_connections() if c.status == psutil.CONN_LISTEN}
        (second,) = (process for process in family(job)[1:] if process.net_connections())
        second.kill()
        errors = job.communicate(timeout=60)[1]
    assert listening == {"127.0.0.1"}
    assert (job.returncode, errors.splitlines()[-1]) == (1, "error: rank 1 ended (exit code -9); go on with --resume")
    assert "Traceback" not in errors

    (tmp_path / "script.py").write_text(SCRIPT)
    meeting = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={tmp_path / 'meeting'}"]
    command = [*TORCHRUN, "--nproc-per-node=2", "--local-addr=127.0.0.1", *meeting, "script.py", "train", run]
    with started(*command, "--resume", cwd=tmp_path, TORCH_DISABLE_SHARE_RDZV_TCP_STORE=1) as job:  # so, on loopback
        errors = job.communicate(timeout=300)[1]
    assert job.returncode == 0, errors
    assert_same_weights_from_other_games(tmp_path / "hashes0", tmp_path / "hashes1")
    assert evaluate(run, "random", role="pacman", games=200)[0]["score"] > 0.7

    train(run, overrides={"total_steps": 41 * 4096}, resume=True, progress=False)
    assert logged_steps(run) == [*range(4096, 41 * 4096, 4096), 40 * 4096 + 2048, 41 * 4096]


def test_ranks_take_code_from_python_and_a_signal_to_one_saves_the_run(tmp_path):
    def reward(step):
        if "RANK" in os.environ:
            os.kill(os.getpid(), signal.SIGTERM)
        return step.rewards

    with pytest.raises(KeyboardInterrupt, match=f"saved at step {2 * UPDATE}"):
        train_tiny(tmp_path, {"checkpoint_every": 10**6}, reward=reward, ranks=2)
    assert saved_steps(tmp_path) == [2 * UPDATE]
    assert "GLOO_SOCKET_IFNAME" not in os.environ


def test_an_error_in_another_rank_is_named(tmp_path):
    with pytest.raises(TrainingError, match=r"rank 1 ended \(ZeroDivisionError"):
        train_tiny(tmp_path, reward=lambda step: step.rewards + 0 / ("RANK" not in os.environ), ranks=2)


def test_ranks_that_cannot_start_are_refused(tmp_path, monkeypatch):
    lock = threading.Lock()
    for ranks, reward, cause in [(0, None, "1 or more"), (10**6, None, "memory"), (2, lambda _: lock, "a copy")]:
        with pytest.raises(FantomesError, match=cause):
            train_tiny(tmp_path, ranks=ranks, reward=reward)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(FantomesError, match="leave out `ranks=`"):
        train_tiny(tmp_path, ranks=2)


@pytest.fixture
def hosts():
    """For each of two hosts, the words that run a command there. Their one link, `wire`, leads only to each other."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("unshare, nsenter or ip is missing")
    with ExitStack() as stack:
        hosts, idle = [], ["sh", "-c", "echo made && exec sleep 1000"]
        for kinds in (["--map-root-user", "--net"], ["--net"]):
            holder = stack.enter_context(started(*(hosts[0] if hosts else ()), "unshare", *kinds, *idle))
            if not holder.stdout.readline():
                pytest.skip(f"network namespaces are not allowed: {holder.stderr.read()}")
            hosts.append(["nsenter", f"--target={holder.pid}", "--user", "--net", "--preserve-credentials"])
        if ip(hosts[0], f"link add name wire type veth peer name wire netns {holder.pid}", check=False).returncode:
            pytest.skip("virtual links are not allowed")
        for number, host in enumerate(hosts, 1):
            for words in (f"address add 192.0.2.{number}/24 dev wire", "link set wire up", "link set lo up"):
                ip(host, words)
        yield hosts


def ip(host, words, check=True):
    return subprocess.run([*host, "ip", *words.split()], check=check)


def test_a_host_that_is_cut_off_ends_the_other_and_the_run_resumes(hosts, tmp_path):
    """The hosts share no folder, and round differently."""
    disks, stages = [tmp_path / "first", tmp_path / "second"], [{"total_steps": 2 * UPDATE}, {"total_steps": 10**9}]
    for disk, precision in zip(disks, ("fp32", "bf16"), strict=True):
        disk.mkdir()
        (disk / "script.py").write_text(SCRIPT)
        write_config(disk / "two.yaml", stages=stages, precision=precision)
    stage, script = Path(disks[0], "runs/two/stage-2"), ["script.py", "train", "two.yaml"]

    with ExitStack() as stack:
        command = [*TORCHRUN, "--nnodes=2", "--nproc-per-node=1", "--master-addr=192.0.2.1"]
        jobs = [
            stack.enter_context(
                started(*host, *command, f"--node-rank={rank}", *script, cwd=disks[rank], GLOO_SOCKET_IFNAME="wire")
            )
            for rank, host in enumerate(hosts)
        ]
        wait_for(lambda: saved_steps(stage), lambda: all(job.poll() is None for job in jobs))
        ip(hosts[1], "link set wire down")
        errors = jobs[0].communicate(timeout=90)[1]
        assert (jobs[0].returncode, "error: rank 0 lost touch with another" in errors) == (1, True), errors

    ip(hosts[1], "link set wire up")
    end = saved_steps(stage)[-1] + 8 * UPDATE
    meeting = {"WORLD_SIZE": 2, "MASTER_ADDR": "192.0.2.1", "MASTER_PORT": 29501, "GLOO_SOCKET_IFNAME": "wire"}
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(
                started(*host, sys.executable, *script, "--resume", cwd=disks[rank], RANK=rank, STOP_AT=end, **meeting)
            )
            for rank, host in enumerate(hosts)
        ]
        errors = [job.communicate(timeout=200)[1] for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0], errors
    assert logged_steps(stage) == list(range(2 * UPDATE, end + 1, 2 * UPDATE))
    assert_same_weights_from_other_games(disks[0] / "hashes0", disks[1] / "hashes1")
    assert not (disks[1] / "runs").exists()
