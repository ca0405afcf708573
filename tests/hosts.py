"""Hosts of a test's own: network namespaces on a bridge, inside a network that has no way out."""

import os
import shlex
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import psutil

INTERFACE, SUBNET = "eth0", "10.77.0"


@dataclass(frozen=True)
class Host:
    switch: list[str]
    """The prefix of a command that runs in the network of the bridge."""
    number: int
    holder: int
    """A process that keeps its namespaces alive."""

    @property
    def address(self):
        return f"{SUBNET}.{self.number}"

    @property
    def prefix(self):
        return ["nsenter", f"--target={self.holder}", "--net", "--uts"]

    def processes(self):
        own, found = os.readlink(f"/proc/{self.holder}/ns/net"), []
        for pid in set(psutil.pids()) - {self.holder}:
            with suppress(OSError):
                found += [pid] * (os.readlink(f"/proc/{pid}/ns/net") == own)
        return found

    def cut_power(self):
        """Its link goes first, so that no other host hears of a closed socket."""
        _shell(self.switch, f"ip link set port{self.number} down")
        self.kill()

    def kill(self):
        for pid in self.processes():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def _shell(prefix, *lines):
    subprocess.run([*prefix, "sh", "-ec", "\n".join(lines)], check=True)


def _up(link, number):
    return f"ip addr add {SUBNET}.{number}/24 dev {link}", f"ip link set {link} up"


@contextmanager
def hosts(switch, count=3):
    """Yield so many hosts. The network of the prefix `switch` can reach them, as a head node."""
    assert switch, "The bridge must not be made in the machine's own network."
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    _shell(switch, f"ip link add {INTERFACE} type bridge", *_up(INTERFACE, 254))
    with ExitStack() as stack:
        made = []
        for number in range(1, count + 1):
            script = f"hostname {SUBNET}.{number}; echo; read -r _"
            command = ["unshare", "--net", "--uts", "sh", "-c", script]
            (holder := stack.enter_context(subprocess.Popen(command, **pipes))).stdout.readline()
            made.append(host := Host(switch, number, holder.pid))
            stack.callback(host.kill)
            cable = f"type veth peer name {INTERFACE} netns {holder.pid}"
            _shell(switch, f"ip link add port{number} up master {INTERFACE} {cable}")
            _shell(host.prefix, "ip link set lo up", *_up(INTERFACE, number))
        yield made


def remote_shell(folder, known):
    """Write a program that stands in for ssh among these hosts."""
    cases = (f'{host.address}) exec {shlex.join(host.prefix)} sh -c "$*";;' for host in known)
    lines = ["#!/bin/sh", "host=$1; shift", "case $host in", *cases, "esac", "exit 255"]
    (path := folder / "remote-shell").write_text("\n".join(lines))
    path.chmod(0o755)
    return path
