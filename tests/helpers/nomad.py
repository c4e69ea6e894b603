"""Two machines as network namespaces, with a real Nomad on them. Neither has a route to anywhere else.

`main` has the Nomad server, a client and the cameras; `annex` has a second client. One cable between them can be cut.
A second carries only the cameras' streams, so that a node that is cut off goes on seeing.
"""

import ctypes
import http.client
import json
import os
import secrets
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.helpers.commands import Background, is_running, until
from tests.helpers.programs import require, unavailable
from tests.helpers.rtsp import RtspServer

ADDRESSES = {"main": "192.0.2.1", "annex": "192.0.2.2"}
CAMERAS = "198.51.100.1"
PROMPT = {"min_heartbeat_ttl": "3s", "heartbeat_grace": "5s"}
"""The server's settings that docs/cluster.md suggests."""
_CLONE_NEWNET = 0x40000000
_NOBODY = "02:00:00:00:00:01"


class Machines(ExitStack):
    def __init__(self):
        super().__init__()
        require("ip"), require("nsenter")
        self._names = {machine: f"doorward-{secrets.token_hex(4)}-{machine}" for machine in ADDRESSES}

    def __enter__(self):
        with ExitStack() as making:
            for machine, name in self._names.items():
                if subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
                    unavailable("needs root, to make network namespaces")
                making.callback(subprocess.run, ["ip", "netns", "delete", name])
                making.callback(self.kill, machine)
                self._ip(machine, "link set lo up")
            for cable, network in (("lan", "192.0.2"), ("cameras", "198.51.100")):
                self._ip("main", f"link add {cable} type veth peer name {cable} netns {self._names['annex']}")
                for number, machine in enumerate(ADDRESSES, 1):
                    self._ip(machine, f"address add {network}.{number}/24 dev {cable}")
                    self._ip(machine, f"link set {cable} addrgenmode none up")
            self.push(making.pop_all())
        return self

    def on(self, machine):
        """A prefix for a command. Unlike `ip netns exec`, it leaves the cgroups that Nomad needs in view."""
        return ["nsenter", f"--net=/run/netns/{self._names[machine]}"]

    def call(self, machine, function):
        """In a thread of its own, whose threads and processes inherit the machine's network."""

        def inside():
            with Path("/run/netns", self._names[machine]).open() as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), _CLONE_NEWNET) == 0
            return function()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(inside).result()

    def cameras(self, folder, clips, password):
        """The address of each clip, played again and again."""
        server = RtspServer(folder, password, CAMERAS)
        self.call("main", lambda: self.enter_context(server))
        return self.call("main", lambda: [server.publish(f"camera{number}", clip) for number, clip in enumerate(clips)])

    def cut(self):
        """Packets vanish, and neither side is told."""
        for machine, other in zip(ADDRESSES, reversed(ADDRESSES.values()), strict=True):
            self._ip(machine, f"neighbour replace {other} lladdr {_NOBODY} dev lan nud permanent")

    def mend(self):
        for machine, other in zip(ADDRESSES, reversed(ADDRESSES.values()), strict=True):
            self._ip(machine, f"neighbour delete {other} dev lan")

    def processes(self, machine):
        listed = subprocess.run(["ip", "netns", "pids", self._names[machine]], capture_output=True, check=True)
        return [pid for pid in map(int, listed.stdout.split()) if is_running(pid)]

    def kill(self, machine):
        """Everything that was started on it, as in a power cut."""
        while pids := self.processes(machine):
            for number in (signal.SIGSTOP, signal.SIGKILL):  # so that none sees another go
                for pid in pids:
                    with suppress(ProcessLookupError):
                        os.kill(pid, number)

    def _ip(self, machine, command):
        subprocess.run(["ip", "-netns", self._names[machine], *command.split()], check=True)


class Nomad:
    """A server and two clients. Call it to run a `nomad` command."""

    def __init__(self, machines, folder, server=PROMPT):
        self._program, self._machines, self._folder = require("nomad"), machines, folder
        self._env = {name: value for name, value in os.environ.items() if not name.startswith(("NOMAD_", "DOORWARD_D"))}
        self._env["NOMAD_ADDR"] = "http://127.0.0.1:4646"
        ports = {"http": 4646, "rpc": 4647, "serf": 4648}
        raft = {"enabled": True, "bootstrap_expect": 1, "raft_multiplier": 1}
        self._start("server", "main", {"ports": ports, "server": raft | server})
        until(lambda: self("node", "status", "-json", check=False).startswith("["), 60)
        for machine in ADDRESSES:
            self.start_client(machine)
        until(lambda: list(self.clients().values()) == ["ready", "ready"], 60)

    def __call__(self, *arguments, check=True, input=""):
        command = [*self._machines.on("main"), self._program, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, env=self._env, input=input)
        assert not (check and result.returncode), result.stdout + result.stderr
        return result.stdout

    def get(self, path):
        connection = http.client.HTTPConnection("127.0.0.1", 4646, timeout=30)
        self._machines.call("main", connection.connect)
        with closing(connection):
            connection.request("GET", path)
            return json.load(connection.getresponse())

    def clients(self):
        return {node["Name"]: node["Status"] for node in self.get("/v1/nodes")}

    def running(self):
        """The job's allocations that run, and are meant to."""
        allocations = self.get("/v1/allocations")
        return [each for each in allocations if (each["DesiredStatus"], each["ClientStatus"]) == ("run", "running")]

    def start_client(self, machine):
        client = {
            "enabled": True,
            "servers": [f"{ADDRESSES['main']}:4647"],
            "network_interface": "lan",
            "cpu_total_compute": 8000,
            "memory_total_mb": 8192,
            "gc_disk_usage_threshold": 100,
            "options": {  # by default it would probe the cloud providers' metadata addresses
                "fingerprint.allowlist": "arch,cpu,host,memory,network,nomad,signal,storage,cgroup",
                "fingerprint.denylist": "env_aws,env_gce,env_azure,env_digitalocean,consul,vault",
                "driver.allowlist": "raw_exec",
            },
        }
        plugin = [{"raw_exec": [{"config": [{"enabled": True}]}]}]
        self._start(machine, machine, {"ports": {"http": 4656}, "client": client, "plugin": plugin})

    def _start(self, name, machine, settings):
        address = ADDRESSES[machine]
        settings |= {
            "name": name,
            "data_dir": str(self._folder / name),
            "bind_addr": address,
            "addresses": {"http": "127.0.0.1"},
            "advertise": dict.fromkeys(("http", "rpc", "serf"), address),
            "disable_update_check": True,
            "consul": {"auto_advertise": False, "server_auto_join": False, "client_auto_join": False},
        }
        (path := self._folder / f"{name}.json").write_text(json.dumps(settings))
        command = [*self._machines.on(machine), self._program, "agent", "-config", path]
        agent = Background(command, self._folder, env=self._env)
        self._machines.callback(agent.process.wait)
        self._machines.callback(agent.process.kill)
