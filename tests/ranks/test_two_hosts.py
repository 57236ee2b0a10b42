"""Two hosts in network namespaces, each with its own name, sshd and disk."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE
from xml.etree import ElementTree

import pytest

from callproof._native import installed
from callproof.stack import Runtimes, cache_folder

ADDRESSES = {"node1": "192.0.2.1", "node2": "192.0.2.2"}
FILL = Path(__file__).parents[1] / "suite/programs/fill.py"
WORKLOAD = "workload: {run: [python, fill.py]}\n"
PASSES = WORKLOAD + "expect: [{name: no flush, never: urQueueFlush}]\n"
FAILS = WORKLOAD + "expect: [{name: no fill, never: urEnqueueUSMFill}]\n"

SSHD_CONFIG = """
HostKey {0}/host_key
AuthorizedKeysFile {0}/key.pub
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
PidFile none
SetEnv HOME={0} CALLPROOF_CACHE={1}
"""
SSH_CONFIG = """
IdentityFile {0}/key
IdentitiesOnly yes
IdentityAgent none
UserKnownHostsFile {0}/known_hosts
GlobalKnownHostsFile none
BatchMode yes
"""


class Cluster:
    """Each host sees its own disk at `local`. Commands start outside both disks."""

    def __init__(self, folder, cleanup):
        self.folder, self._cleanup = folder, cleanup
        self.local, self.ssh_config = folder / "local", folder / "ssh_config"
        self._namespaces = {host: f"callproof-{os.getpid()}-{host}" for host in ADDRESSES}

    def connect(self):
        for name in self._namespaces.values():
            run("ip", "netns", "add", name)
            self._cleanup.callback(run, "ip", "netns", "delete", name)
        one, other = self._namespaces.values()
        run("ip", "-n", one, "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", other)
        for host, name in self._namespaces.items():
            run("ip", "-n", name, "address", "add", f"{ADDRESSES[host]}/24", "dev", "eth0")
            for device in ("lo", "eth0"):
                run("ip", "-n", name, "link", "set", device, "up")

    def serve(self, sshd):
        folder = self.folder
        self.local.mkdir()
        for key in ("key", "host_key"):
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
        (folder / "known_hosts").write_text(f"* {(folder / 'host_key.pub').read_text()}")
        (folder / "sshd_config").write_text(SSHD_CONFIG.format(folder, cache_folder()))
        names = "".join(f"Host {host}\nHostName {it}\n" for host, it in ADDRESSES.items())
        self.ssh_config.write_text(SSH_CONFIG.format(folder) + names)
        boot = """hostname $0 && mount --bind "$1/$0" "$1/local" && mount -t tmpfs run /run &&
            mkdir /run/sshd && { "$2" -D -e -f "$1/sshd_config" & } && exec cat 2>&-"""
        for host in ADDRESSES:
            (folder / host).mkdir()
            # `cat` ends when its input closes, and takes its whole pid namespace along.
            apart = ["unshare", "--uts", "--mount-proc", "--pid", "--fork"]
            command = [*self._inside(host), *apart, "sh", "-c", boot, host, folder, sshd]
            server = subprocess.Popen(command, stdin=PIPE, stderr=PIPE, text=True)
            self._cleanup.enter_context(server)
            assert "listening" in (line := server.stderr.readline()), line

    def _inside(self, host):
        return ["ip", "netns", "exec", self._namespaces[host]]

    def ssh(self, host, *command):
        words = shlex.join(map(str, command))
        return run(*self._inside("node1"), "ssh", "-F", self.ssh_config, host, words)

    def pytest(self, project, workers, *options):
        """Each host has a checkout of `project`. A worker is a host, and any more of its spec."""
        for host in ADDRESSES:
            shutil.copytree(project, self.folder / host / project.name)
        place = f"python={sys.executable}//chdir={self.local / project.name}"
        specs = [f"--tx=ssh={it}//{place}//ssh_config={self.ssh_config}" for it in workers]
        return subprocess.run(
            [*self._inside("node1"), sys.executable, "-m", "pytest", *specs, *options],
            cwd=project,
            env={name: it for name, it in os.environ.items() if not name.startswith("PYTEST_")},
            capture_output=True,
            text=True,
        )


def run(*command):
    return subprocess.run(command, check=True, stdout=PIPE, text=True).stdout


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, needs):
    needs("iproute2")
    sshd = needs("openssh-server")
    with ExitStack() as cleanup:
        cluster = Cluster(tmp_path_factory.mktemp("cluster"), cleanup)
        try:
            run("unshare", "--uts", "--mount-proc", "--pid", "--fork", "true")
            cluster.connect()
        except subprocess.CalledProcessError as error:
            pytest.skip(f"namespaces are not allowed here: {error}")
        cluster.serve(sshd)
        yield cluster


@pytest.fixture
def project(tmp_path):
    shutil.copy(FILL, tmp_path)
    (tmp_path / "a.expect.yaml").write_text(PASSES)
    return tmp_path


def test_the_ranks_of_two_hosts_are_checked_together(cluster, stress, cli, tmp_path):
    output, folder = tmp_path / "traces/app-%h-%r.cptrace", tmp_path / "traces"
    record = [sys.executable, "-m", "callproof", "record", "--runtime=2026.2", "--device=soft"]
    for rank, host in enumerate(ADDRESSES):
        launcher = ["env", f"PMI_RANK={rank}", "PMI_SIZE=2"]
        cluster.ssh(host, *launcher, *record, "-o", output, "--", stress, "marks", rank)
    file = tmp_path / "a.expect.yaml"
    file.write_text("expect: [{name: x, never: {call: '*MemoryFill', result: any}}]")
    checked = cli("check", folder, file)
    assert checked.returncode == 1
    assert "FAILED x in 1 of 2 ranks (rank 1 on node2)" in checked.stdout
    assert str(folder / "app-node2-1.cptrace") in checked.stdout


def test_pytest_reports_from_hosts_whose_traces_it_cannot_read(cluster, project):
    (project / "b.expect.yaml").write_text(FAILS)
    stack = ["--callproof-runtime=2026.2", "--callproof-device=soft"]
    options = ["--dist=each", "--callproof-keep=kept", "--junitxml=j.xml"]
    done = cluster.pytest(project, ADDRESSES, *stack, *options)
    assert "2 failed, 2 passed" in done.stdout, done.stdout + done.stderr
    assert done.stdout.count("^ forbidden") >= 2
    for host in ADDRESSES:
        [trace] = (cluster.folder / host).glob(f"{project.name}/kept/*/*")
        there = cluster.local / trace.relative_to(cluster.folder / host)
        assert f"trace kept on {host}: {there}" in done.stdout
        assert not there.exists()
    assert "callproof ran on node1, node2: device soft" in done.stdout
    hosts = ElementTree.parse(project / "j.xml").iterfind(".//property[@name='callproof.host']")
    assert {it.get("value") for it in hosts} == set(ADDRESSES)


def test_the_workers_of_one_host_take_its_gpus_in_turn(cluster, project):
    two_gpus = {
        "ZE_ENABLE_ALT_DRIVERS": installed("lib/libcallproof_device.so"),
        "CALLPROOF_DEVICE_OPENCL": "libintelocl.so",
        "CALLPROOF_DEVICE_COUNT": 2,
        "LD_LIBRARY_PATH": Runtimes().loader(),
        "LOG": "log",
    }
    env = "".join(f"//env:{name}={value}" for name, value in two_gpus.items())
    workers = [host + env for host in ("node1", "node2", "node1")]
    options = ["--callproof-runtime=2026.2", "--callproof-device=system", "--dist=each"]
    done = cluster.pytest(project, workers, *options)
    assert done.returncode == 0, done.stdout + done.stderr
    log = (cluster.folder / "node1" / project.name / "log").read_text()
    assert sorted(line.split()[0] for line in log.splitlines()) == ["0", "1"]


def test_a_baseline_is_said_to_stay_on_its_host(cluster, project):
    (project / "a.expect.yaml").write_text(WORKLOAD + "baseline: a.cptrace")
    stack = ["--callproof-runtime=2026.2", "--callproof-device=soft"]
    done = cluster.pytest(project, ["node2"], *stack, "--dist=load", "--callproof-update-baselines")
    assert "the workers on node2 write baselines into their own checkouts" in done.stdout
    assert (cluster.folder / "node2" / project.name / "a.cptrace").exists()


def test_a_host_without_the_plugin_does_not_pass_over_the_expectations(cluster, project):
    (project / "test_other.py").write_text("def test_it(): pass")
    done = cluster.pytest(project, ["node2//env:PYTEST_ADDOPTS=-p no:callproof"], "--dist=load")
    assert "1 passed" in done.stdout, done.stdout + done.stderr
    assert done.returncode == 1
    assert "callproof is not installed for the worker on node2" in done.stdout
