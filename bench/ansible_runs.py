"""Times no-change runs of four plays, interleaved. bench/ansible sets this up and runs it."""

import json
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

TESTHOST = "tests/hosts/testhost"
PLAYS: dict[str, dict[str, object]] = {
    "raw": {"gather_facts": False, "tasks": [{"raw": "true", "changed_when": False}]},
    "ours": {"gather_facts": False, "roles": ["decdn.alloy_host.grafana_alloy"]},
    "configs": {"gather_facts": False, "roles": ["decdn.alloy_host.alloy"]},
    "theirs": {"roles": ["grafana.grafana.alloy"]},
}
CONFIG_FILES = 20


@dataclass
class Case:
    """One play on so many hosts, and what it took each time."""

    play: str
    hosts: int
    pipelining: bool = False
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)


def host_name(play: str, number: int) -> str:
    """No two roles can share a host. The `raw` task runs on ours."""
    return f"b{os.getpid()}-{'ours' if play == 'raw' else play}-{number}"


def testhost(*arguments: str) -> str:
    return subprocess.check_output([TESTHOST, *arguments], text=True)


def boot(name: str, play: str, work: Path) -> dict[str, object]:
    """Boot a host that ends with this process, and return its variables."""
    directory = json.loads(testhost("up", name, "--sink", "--owner", str(os.getpid())))["directory"]
    package = json.loads(testhost("serve", name))
    secret = ("/opt/test/hosts/secret.env", "/etc/grafana-alloy.env")
    testhost("exec", name, "install", "-m", "600", *secret)
    digests = {"amd64": package["sha256"]}
    variables: dict[str, dict[str, object]] = {
        "ours": {
            "decdn_grafana_cloud_enabled": True,
            "decdn_region": "US",
            "grafana_alloy_release_base": "https://releases.test",
            "grafana_alloy_sha256": digests,
        },
        "configs": {
            "alloy_config_src": str(work / "configs"),
            "alloy_sha256": digests,
            "alloy_spec": {"release_base": "https://releases.test"},
        },
        "theirs": {
            "alloy_version": package["version"],
            "alloy_download_url_deb": package["deb_on_host"],
            "alloy_env_file_vars": {"CUSTOM_ARGS": "--disable-reporting"},
            "alloy_config": 'prometheus.exporter.unix "host" { }',
        },
    }
    return {
        "ansible_ssh_common_args": f"-F {directory}/ssh_config",
        "ansible_python_interpreter": "/usr/bin/python3",
        **variables[play],
    }


def write_configs(directory: Path) -> None:
    """One template with the sink, and a file for each scrape."""
    directory.mkdir()
    (directory / "sink.alloy.j2").write_text(
        'prometheus.remote_write "default" {\n'
        '\texternal_labels = {"host" = "{{ inventory_hostname }}"}\n'
        '\tendpoint { url = "https://prometheus.test:9443/api/prom/push" }\n}\n'
    )
    for number in range(1, CONFIG_FILES):
        (directory / f"app{number}.alloy").write_text(
            f'prometheus.scrape "app{number}" {{\n'
            f'\ttargets = [{{"__address__" = "127.0.0.1:{9100 + number}", "instance" = "app"}}]\n'
            "\tforward_to = [prometheus.remote_write.default.receiver]\n}\n"
        )


def run(case: Case, work: Path) -> int:
    """Run a case once over new connections, note its times, and return how much it changed."""
    hosts = [host_name(case.play, number) for number in range(case.hosts)]
    playbook = work / "play.json"
    playbook.write_text(json.dumps([{"hosts": hosts, "become": True, **PLAYS[case.play]}]))
    sockets = Path(tempfile.mkdtemp(dir=work))
    environment = os.environ | {
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(sockets),
        "ANSIBLE_PIPELINING": str(case.pipelining),
    }
    command = ["ansible-playbook", "-i", str(work / "hosts.json"), str(playbook)]
    cpu_before, started = cpu_seconds(), time.perf_counter()
    done = subprocess.run(
        command, env=environment, input="", capture_output=True, text=True, check=False
    )
    case.seconds.append(time.perf_counter() - started)
    case.cpu_seconds.append(cpu_seconds() - cpu_before)
    for socket in sockets.iterdir():
        subprocess.run(["ssh", "-O", "exit", "-S", socket, "x"], capture_output=True, check=False)
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr)
    return sum(map(int, re.findall(r"changed=(\d+)", done.stdout)))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def report(cases: list[Case]) -> None:
    print("| play | hosts | median | range | controller's CPU | ratio |")
    print("|---|---|---|---|---|---|")
    medians = {(case.play, case.hosts): statistics.median(case.seconds) for case in cases}
    for case in cases:
        median = statistics.median(case.seconds)
        if case.play == "theirs":
            ratio = f"ours is {median / medians['ours', case.hosts]:.1f} times faster"
        else:
            ratio = f"{median / medians['raw', case.hosts]:.2f} times raw"
        print(
            f"| {case.play}{', pipelining' if case.pipelining else ''} | {case.hosts} "
            f"| {median:.2f} s | {min(case.seconds):.2f}-{max(case.seconds):.2f} s "
            f"| {statistics.median(case.cpu_seconds):.2f} s | {ratio} |"
        )


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    fleet = int(sys.argv[2]) if len(sys.argv) > 2 else 10
    plays = [*((play, False) for play in PLAYS), ("theirs", True)]
    cases = [
        Case(play, hosts, pipelining) for hosts in sorted({1, fleet}) for play, pipelining in plays
    ]
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        write_configs(work / "configs")
        roles = [play for play in PLAYS if play != "raw"]
        names = {host_name(play, number): play for play in roles for number in range(fleet)}
        inventory = {"all": {"hosts": {it: boot(it, play, work) for it, play in names.items()}}}
        (work / "hosts.json").write_text(json.dumps(inventory))
        for play in roles:
            run(Case(play, fleet, pipelining=True), work)
        # The three quickest are closest, so they get the most samples.
        for case in (cases[:3] * 8 + cases[3:]) * rounds:
            if run(case, work) != 0:
                sys.exit(f"{case.play} changed something, so this is no no-change run")
    report(cases)


if __name__ == "__main__":
    main()
