"""Training on two hosts against one, by the delay between them. It needs Linux, and two free cores.

    python benchmarks/hosts.py

The hosts are two network namespaces that reach only each other. This process carries their packets, and delays each.
"""

import fcntl
import os
import queue
import statistics
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from fantomes_training.runs.metrics import read_metrics

DELAYS = (0, 1, 20)  # milliseconds, each way
UPDATES = 5
STEPS = 1024 * 32  # in one rank's update, by default
TUNSETIFF = 0x400454CA  # the ioctl that creates a TUN device
PLAIN_PACKETS = 0x1001  # its flags: IFF_TUN and IFF_NO_PI
MTU = 65000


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


def speed(hosts: list[list[str]]) -> float:
    """The median over the updates of a short run of Geister with the defaults."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "benchmark.yaml")
        run = Path(folder, "run")
        jobs = []
        config.write_text(
            f"game: geister\nthreads: 1\ntotal_steps: {UPDATES * STEPS * len(hosts)}\nevaluation.games: 0"
        )
        for rank, host in enumerate(hosts):
            place = {"RANK": str(rank), "WORLD_SIZE": str(len(hosts)), "GLOO_SOCKET_IFNAME": f"wire{rank}"}
            place |= {"MASTER_ADDR": "192.0.2.1", "MASTER_PORT": "29500", "TORCH_CPP_LOG_LEVEL": "ERROR"}
            command = [*host, sys.executable, "-m", "fantomes_training", "train", str(config), "--out", str(run)]
            jobs.append(subprocess.Popen(command, env=os.environ | place, stdout=subprocess.DEVNULL))
        exit_codes = [job.wait() for job in jobs]
        if any(exit_codes):
            sys.exit("a rank failed")
        return statistics.median(row["time/steps_per_second"] for row in read_metrics(run))


def main() -> None:
    link = Link()
    idle = ["unshare", "--net", "sh", "-c", "echo && exec cat"]
    with subprocess.Popen(idle, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as second:
        assert second.stdout and second.stdout.readline()
        hosts = [[], ["nsenter", f"--target={second.pid}", "--net"]]
        subprocess.run(["ip", "link", "set", "wire1", "netns", str(second.pid)], check=True)
        for number, host in enumerate(hosts):
            wire = f"dev wire{number}"
            for words in (
                f"address add 192.0.2.{number + 1}/24 {wire}",
                f"link set {wire} up mtu {MTU}",
                "link set lo up",
            ):
                subprocess.run([*host, "ip", *words.split()], check=True)
        one = speed(hosts[:1])
        print(f"one host                   {one:8,.0f} steps/s")
        for delay in DELAYS:
            link.delay = delay / 1000
            two = speed(hosts)
            print(f"two hosts, {delay:2} ms each way  {two:8,.0f} steps/s  {two / one:.2f}×")


if __name__ == "__main__":
    if sys.argv[1:] != ["inside"]:
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, __file__, "inside"])
    main()
