"""Training on two hosts against one, by the delay between them. It needs Linux, and two free cores.

    python benchmarks/hosts.py [--loopback] [--games N]

The hosts are two network namespaces that reach only each other. This process carries their packets, and delays each.
With `--loopback` it makes no namespaces, and both ranks talk over this host's loopback interface.
"""

import argparse
import fcntl
import os
import queue
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

from fantomes_training.runs.metrics import read_metrics

DELAYS = (0, 1, 20)  # milliseconds, each way
UPDATES = 5
STEPS = 32  # of each game in an update, by default
TUNSETIFF = 0x400454CA  # the ioctl that creates a TUN device
PLAIN_PACKETS = 0x1001  # its flags: IFF_TUN and IFF_NO_PI
MTU = 65000


class Host(NamedTuple):
    prefix: list[str]  # of a command that is to run there
    address: str
    interface: str


class Link:
    """Two TUN devices, `wire0` and `wire1`. A packet that enters one leaves the other after `delay` seconds."""

    def __init__(self) -> None:
        self.delay = 0.0
        ends = [os.open("/dev/net/tun", os.O_RDWR) for _ in range(2)]
        for number, end in enumerate(ends):
            fcntl.ioctl(end, TUNSETIFF, struct.pack("16sH22x", f"wire{number}".encode(), PLAIN_PACKETS))
        for source, target in (ends, ends[::-1]):
            on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
            for job, end in ((self._take, source), (self._deliver, target)):
                threading.Thread(target=job, args=(end, on_the_way), daemon=True).start()

    def _take(self, end: int, on_the_way: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        while packet := os.read(end, MTU):
            on_the_way.put((time.monotonic() + self.delay, packet))

    def _deliver(self, end: int, on_the_way: queue.SimpleQueue[tuple[float, bytes]]) -> None:
        for due, packet in iter(on_the_way.get, None):
            time.sleep(max(0, due - time.monotonic()))
            if packet[0] >> 4 == 4:  # only IPv4: IPv6 sends packets of its own before the far end is up
                os.write(end, packet)


def speed(hosts: list[Host], games: int) -> float:
    """The median over the updates of a short run of Geister, with one rank of `games` games on each host."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "benchmark.yaml")
        run = Path(folder, "run")
        steps = UPDATES * STEPS * games * len(hosts)
        config.write_text(
            f"game: geister\nthreads: 1\ntotal_steps: {steps}\nppo.num_envs: {games}\nevaluation.games: 0"
        )
        jobs = []
        for rank, host in enumerate(hosts):
            place = {"RANK": str(rank), "WORLD_SIZE": str(len(hosts)), "GLOO_SOCKET_IFNAME": host.interface}
            place |= {"MASTER_ADDR": hosts[0].address, "MASTER_PORT": str(port), "TORCH_CPP_LOG_LEVEL": "ERROR"}
            command = [*host.prefix, sys.executable, "-m", "fantomes_training", "train", str(config), "--out", str(run)]
            jobs.append(subprocess.Popen(command, env=os.environ | place, stdout=subprocess.DEVNULL))
        exit_codes = [job.wait() for job in jobs]
        if any(exit_codes):
            sys.exit("a rank failed")
        return statistics.median(row["time/steps_per_second"] for row in read_metrics(run))


def in_namespaces(games: int) -> None:
    link = Link()
    idle = ["unshare", "--net", "sh", "-c", "echo && exec cat"]
    with subprocess.Popen(idle, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as second:
        assert second.stdout and second.stdout.readline()
        hosts = [
            Host([], "192.0.2.1", "wire0"),
            Host(["nsenter", f"--target={second.pid}", "--net"], "192.0.2.2", "wire1"),
        ]
        subprocess.run(["ip", "link", "set", "wire1", "netns", str(second.pid)], check=True)
        for host in hosts:
            for words in (
                f"address add {host.address}/24 dev {host.interface}",
                f"link set dev {host.interface} up mtu {MTU}",
                "link set lo up",
            ):
                subprocess.run([*host.prefix, "ip", *words.split()], check=True)
        one = speed(hosts[:1], games)
        print(f"one host                   {one:8,.0f} steps/s")
        for delay in DELAYS:
            link.delay = delay / 1000
            two = speed(hosts, games)
            print(f"two hosts, {delay:2} ms each way  {two:8,.0f} steps/s  {two / one:.2f}×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--loopback", action="store_true")
    parser.add_argument("--games", type=int, default=1024, help="on each rank")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.loopback:
        print(f"two ranks on loopback {speed([Host([], '127.0.0.1', 'lo')] * 2, arguments.games):8,.0f} steps/s")
    elif arguments.inside:
        in_namespaces(arguments.games)
    else:
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv, "--inside"])
