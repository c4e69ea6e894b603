"""Doorward on the two machines of `nomad`, set up as docs/cluster.md says."""

import json
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.helpers.commands import cameras, until
from tests.helpers.nomad import PROMPT, Machines, Nomad

PASSWORD = "s3cr$t!(door)*"
ODD = """a "b" 'c' #d \\n é ${NOMAD_JOB_NAME} %{"""
"""A password that the RTSP server would not take."""


class NomadSite(ExitStack):
    """The hub is on `main`. Each node has two of the cameras, and starts on `annex`."""

    def __init__(self, doorward, clips, server=PROMPT):
        super().__init__()
        self._doorward, self._clips, self._server = doorward, clips, server

    def __enter__(self):
        doorward, folder = self._doorward, self._doorward.working_folder
        with ExitStack() as starting:
            starting.callback(_clear_up_after_nomad, folder)
            self.machines = starting.enter_context(Machines())
            self.nomad = Nomad(self.machines, folder, self._server)
            urls = self.machines.cameras(folder, self._clips.values(), PASSWORD)
            sources = ("rtsp://cam:${DOOR_PASSWORD}@" + url.rpartition("@")[2] for url in urls)
            doorward.configure(cameras(**dict(zip(map(json.dumps, self._clips), sources, strict=True))))
            doorward("keys", "site", "--node")
            self.job = doorward("nomad", "--hub-machine", "main", "--key", "site.key", "--cameras-per-node", 2).stdout
            (folder / "doorward.nomad.hcl").write_text(self.job)
            self.nomad("var", "put", "nomad/jobs/doorward/hub", "DOOR_PASSWORD=-", f"ODD={ODD}", input=PASSWORD)
            self.nomad("job", "run", "-detach", folder / "doorward.nomad.hcl")
            self.push(starting.pop_all())
        return self

    def places(self):
        """The machines on which Nomad has each group running."""
        places = {}
        for each in self.nomad.running():
            places.setdefault(each["TaskGroup"], []).append(each["NodeName"])
        return places

    def move(self, group):
        """Have Nomad stop it and place it anew."""
        [allocation] = (each["ID"] for each in self.nomad.running() if each["TaskGroup"] == group)
        self.nomad("alloc", "stop", "-detach", allocation)
        until(lambda: self.places().get(group) == ["annex"], 60)


def _clear_up_after_nomad(folder):
    """A killed Nomad leaves each task's cgroups behind, and the small file system for its secrets."""
    for allocation in folder.glob("*/alloc/*"):
        for cgroup in Path("/sys/fs/cgroup").glob(f"*/*/{allocation.name}.*"):
            with suppress(OSError):
                cgroup.rmdir()
    for line in Path("/proc/mounts").read_text().splitlines():
        if Path(place := line.split()[1]).is_relative_to(folder):
            subprocess.run(["umount", place], check=True)
