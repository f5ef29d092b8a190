"""The sandbox on macOS, as a profile for sandbox-exec. In a profile, the last rule that matches wins."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

from teams_tui.workspace.sandbox.policy import Policy

_PROGRAM = "/usr/bin/sandbox-exec"
_NETSTAT = "/usr/sbin/netstat"

# Sysctls are allowed by name, as `kern.procargs2` would give away every process's environment.
# Apple's bash 3.2 puts here-documents in /var/tmp, if it finds that writable, whatever $TMPDIR says.
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork file-map-executable)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.") (sysctl-name-prefix "net.routetable.")
  (sysctl-name "kern.argmax") (sysctl-name "kern.boottime") (sysctl-name "kern.hostname") (sysctl-name "kern.maxfiles")
  (sysctl-name "kern.maxfilesperproc") (sysctl-name "kern.maxproc") (sysctl-name "kern.ngroups")
  (sysctl-name "kern.secure_kernel") (sysctl-name "kern.usrstack64") (sysctl-name "kern.version")
  (sysctl-name "sysctl.proc_cputype") (sysctl-name "sysctl.proc_translated") (sysctl-name "vm.loadavg"))
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read system-socket)
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.logd")
  (global-name "com.apple.bsd.dirhelper"))
(allow file-read-metadata)
(allow file-read* (literal "/") (subpath "/dev"))
(allow file-write-data (literal "/private/var/tmp"))
(allow file-read* file-write*
  (regex #"^/private/var/tmp/sh-thd[-.][^/]+$") (regex #"^/private/var/folders/[^/]+/[^/]+/T/xcrun_db[^/]*$"))
(allow file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx") (literal "/dev/dtracehelper")
  (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""

_NETWORK = """\
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.networkd")
  (global-name "com.apple.trustd.agent"))"""

# Metadata stays readable, so that a path through a hidden folder to an open one can be resolved.
_RULES = {
    "hidden": "(deny file-read-data file-read-xattr file-write* (subpath {0}))",
    "closed": "(deny file-read-data file-read-xattr file-write* (subpath {0}))",
    "read": "(allow file-read-data file-read-xattr (subpath {0}))\n(deny file-write* (subpath {0}))",
    "write": "(allow file-read-data file-read-xattr file-write* network-bind network-outbound (subpath {0}))",
}


def works() -> bool:
    try:
        probe = subprocess.run(
            [_PROGRAM, "-p", f"{_BASE}\n(allow file-read*)", "/usr/bin/true"], capture_output=True, timeout=5
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return probe.returncode == 0


def prefix(policy: Policy) -> list[str]:
    """The arguments that go before a program's own."""
    return [_PROGRAM, "-p", profile(policy, () if policy.network else _served_ports())]


def _served_ports() -> set[int]:
    """Loopback is shared with the machine, so the servers that are there already are closed one by one."""
    listing = subprocess.run([_NETSTAT, "-an", "-p", "tcp"], capture_output=True, text=True, timeout=10, env={})
    return listening_ports(listing.stdout)


def listening_ports(netstat: str) -> set[int]:
    return {int(port) for port in re.findall(r"\.(\d+) +\*\.\* +LISTEN", netstat)}


def read_only_prefix(folders: list[Path]) -> list[str]:
    """For a whole agent program, which needs the rest of the machine as it is."""
    rules = [f"(deny file-write* (subpath {_quoted(folder)}))" for folder in folders]
    return [_PROGRAM, "-p", "\n".join(["(version 1)", "(allow default)", *rules])]


def profile(policy: Policy, closed_ports: Iterable[int] = ()) -> str:
    lines = [_BASE, *([_NETWORK] if policy.network else [])]
    lines += [f'(deny network-outbound (remote ip "localhost:{port}"))' for port in sorted(closed_ports)]
    lines += [_RULES[right].format(_quoted(path)) for path, right in policy.rules.items()]
    lines += [f"(deny file-write* (subpath {_quoted(path)}))" for path in policy.protected]
    # Renaming a folder above a protected path would make way for another.
    pinned = {
        above for path in policy.protected for above in path.parents if path.exists() and policy.right(above) == "write"
    }
    lines += [f"(deny file-write-unlink (literal {_quoted(path)}))" for path in sorted(pinned)]
    return "\n".join(lines)


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
