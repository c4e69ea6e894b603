"""The Nomad job for a site: one hub on its own machine, and a node for every few cameras wherever there is room.

It holds the cameras' names, and nothing else from the settings: nodes get the rest from the hub.
"""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import Template

from agent.cluster.node import HAND_OVER_S
from agent.daemon.plan import CAMERAS_A_WORKER
from streams.errors import UserError

# Nomad kills a task that outgrows its memory, so these leave room for a first start's compiling and a large gallery.
_WORKER_MB, _READER_MB, _SUPERVISOR_MB = 1000, 150, 100


@dataclass(frozen=True)
class Site:
    """The paths must be the same on every machine."""

    job: str
    hub_machine: str
    port: int
    user: str
    command: Path
    data: Path
    settings: Path
    weights: Path
    key: Path
    workers: int
    """The setting."""
    cameras_a_node: int
    mhz_a_camera: int


class _Text(Template):
    delimiter = "@"  # the job's own language has taken $ and braces


_JOB = _Text("""\
# Written by `doorward nomad`. Write it again after adding, removing or renaming a camera.
job "@job" {
  update {
    min_healthy_time = "2s"
  }

  group "hub" {
    # The database is on this machine's disk, so the hub waits for the machine rather than move.
    constraint {
      attribute = "${node.unique.name}"
      value     = @hub_machine
    }
    disconnect {
      lost_after = "8760h"
      replace    = false
      reconcile  = "keep_original"
    }
    network {
      port "nodes" { static = @port }
      port "health" {}
    }
@recovery
    service {
      provider = "nomad"
      name     = "@job-hub"
      port     = "nodes"
@checks
    }

    task "hub" {
      # When the whole job stops, the nodes hand in their last events first.
      shutdown_delay = "5s"

@common
      config {
        command = @command
        args = [
          "hub", "--config", @settings,
          "--listen", "${NOMAD_ADDR_nodes}", "--health", "${NOMAD_ADDR_health}",
        ]
      }
      # Values for the settings' variables, if any: nomad var put nomad/jobs/@job/hub NAME=VALUE
      template {
        destination = "secrets/variables"
        env         = true
        perms       = "0600"
        data        = <<-END
          {{ if nomadVarExists "nomad/jobs/@job/hub" }}{{ with nomadVar "nomad/jobs/@job/hub" }}
          {{ range .Tuples }}{{ .K }}={{ .V | toJSON }}
          {{ end }}{{ end }}{{ end }}
        END
      }
      resources {
        cpu    = 500
        memory = 2048
      }
    }
  }
@nodes}
""")

_NODE = _Text("""
  group "@name" {
    affinity {
      attribute = "${node.unique.name}"
      operator  = "!="
      value     = @hub_machine
      weight    = 100
    }
    network {
      port "health" {}
    }
@recovery
    service {
      provider = "nomad"
      name     = "@job-node"
      port     = "health"
@checks
    }

    task "node" {
@common
      config {
        command = @command
        args = [
          "node", "--name", "@name", "--key", @key,
          "--hub-file", "${NOMAD_TASK_DIR}/hub", "--health", "${NOMAD_ADDR_health}",
          "--", @cameras,
        ]
      }
      # The node reads this again by itself. A restart would lose the events that it holds.
      template {
        destination = "local/hub"
        change_mode = "noop"
        data        = <<-END
          {{ range nomadService "@job-hub" }}{{ .Address }}:{{ .Port }}
          {{ end }}
        END
      }
      resources {
        cpu    = @mhz
        memory = @memory_mb
      }
    }
  }
""")

_RECOVERY = """\
    restart {
      attempts = 3
      interval = "2m"
      delay    = "2s"
      mode     = "fail"
    }
    reschedule {
      delay          = "5s"
      delay_function = "constant"
      unlimited      = true
    }"""

_CHECKS = """\
      check {
        name     = "ready"
        type     = "http"
        port     = "health"
        path     = "/ready"
        interval = "2s"
        timeout  = "2s"
      }
      check {
        name     = "live"
        type     = "http"
        port     = "health"
        path     = "/live"
        interval = "5s"
        timeout  = "4s"
        check_restart {
          limit = 4
          grace = "2m"
        }
      }"""

_COMMON = _Text("""\
      driver       = "raw_exec"
      user         = @user
      kill_signal  = "SIGTERM"
      kill_timeout = "@{kill_s}s"
      env {
        DOORWARD_DATA   = @data
        DOORWARD_MODELS = @weights
      }""")


def job_file(site: Site, cameras: Sequence[str]) -> str:
    """Cameras are shared out in their order, so that one added at the end disturbs only the last node."""
    if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,48}[a-z0-9])?", site.job):
        raise UserError("a job's name takes up to 50 small letters, digits and hyphens")
    if not cameras:
        raise UserError("the settings have no camera for a node to serve")
    texts = ("hub_machine", "user", "command", "data", "settings", "weights", "key")
    values = {name: _quoted(str(getattr(site, name))) for name in texts}
    values |= {"job": site.job, "port": str(site.port), "recovery": _RECOVERY, "checks": _CHECKS}
    values["common"] = _COMMON.substitute(values, kill_s=round(HAND_OVER_S + 5))
    nodes: list[str] = []
    for start in range(0, len(cameras), site.cameras_a_node):
        share = cameras[start : start + site.cameras_a_node]
        workers = min(site.workers or math.ceil(len(share) / CAMERAS_A_WORKER), len(share))
        node = {
            "name": f"cameras-{len(nodes) + 1}",
            "cameras": ", ".join(map(_quoted, share)),
            "mhz": site.mhz_a_camera * len(share),
            "memory_mb": _SUPERVISOR_MB + _WORKER_MB * workers + _READER_MB * len(share),
        }
        nodes.append(_NODE.substitute(values | node))
    return _JOB.substitute(values, nodes="".join(nodes))


def _quoted(text: str) -> str:
    """Nomad reads a task's arguments as templates more than once, so no escape gets ${ or %{ through."""
    if re.search(r"[$%]\{", text) or not text.isprintable():
        raise UserError(f"{text!r} cannot go in a Nomad job, which takes no ${{, %{{ or control character: rename it")
    return json.dumps(text, ensure_ascii=False)
