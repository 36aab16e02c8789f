"""Times our roles against a `raw` task and grafana.grafana.alloy. bench/ansible runs this."""

import argparse
import itertools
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
ROLES = ("ours", "configs", "theirs")
KINDS = ("no change", "config change", "first install", "rollout")
CONFIG_FILES = 20
# Those of the playbook `rollout`, for the other role.
BATCHES = {"serial": [1, 2, 4, 8, 16, 32, 64], "any_errors_fatal": True}
# Each config has `revision` in it, so a new number is a change of the config alone.
revisions = itertools.count(1)


@dataclass
class Case:
    """One kind of run of one play on so many hosts, and what it took each time."""

    kind: str
    play: str
    hosts: int
    pipelining: bool = False
    seconds: list[float] = field(default_factory=list)
    cpu_seconds: list[float] = field(default_factory=list)


def host_name(play: str, number: int | str) -> str:
    """No two roles can share a host. The `raw` task runs on ours."""
    return f"b{os.getpid()}-{'ours' if play == 'raw' else play}-{number}"


def testhost(*arguments: str) -> str:
    return subprocess.check_output([TESTHOST, *arguments], text=True)


def boot(name: str, play: str, work: Path, *package_options: str) -> None:
    """Boot a host that ends with this process, and add it to the inventory."""
    up = testhost("up", name, "--sink", "--minutes=240", f"--owner={os.getpid()}")
    package = json.loads(testhost("serve", name, *package_options))
    secret = ("/opt/test/hosts/secret.env", "/etc/grafana-alloy.env")
    testhost("exec", name, "install", "-m", "600", *secret)
    digests, version = {"amd64": package["sha256"]}, package["version"]
    variables: dict[str, dict[str, object]] = {
        "ours": {
            "decdn_grafana_cloud_enabled": True,
            "decdn_region": "US",
            "grafana_alloy_release_base": "https://releases.test",
            "grafana_alloy_sha256": digests,
            "grafana_alloy_host_metrics_drop": "unused_{{ revision }}",
        },
        "configs": {
            "alloy_config_src": str(work / "configs"),
            "alloy_sha256": digests,
            "alloy_spec": {"release_base": "https://releases.test"},
        },
        "theirs": {
            "alloy_version": version,
            "alloy_download_url_deb": f"https://releases.test/v{version}/alloy-{version}-1.amd64.deb",
            "alloy_env_file_vars": {"CUSTOM_ARGS": "--disable-reporting"},
            "alloy_config": '// {{ revision }}\nprometheus.exporter.unix "host" { }',
        },
    }
    connection = {
        "ansible_ssh_common_args": f"-F {json.loads(up)['directory']}/ssh_config",
        "ansible_python_interpreter": "/usr/bin/python3",
    }
    inventory = work / "hosts.json"
    hosts = json.loads(inventory.read_text())["all"]["hosts"] if inventory.exists() else {}
    hosts[name] = connection | variables[play]
    inventory.write_text(json.dumps({"all": {"hosts": hosts}}))


def write_configs(directory: Path) -> None:
    """One template with the sink, and a file for each scrape."""
    directory.mkdir()
    (directory / "sink.alloy.j2").write_text(
        'prometheus.remote_write "default" {\n'
        '\texternal_labels = {"host" = "{{ inventory_hostname }}", "run" = "{{ revision }}"}\n'
        '\tendpoint { url = "https://prometheus.test:9443/api/prom/push" }\n}\n'
    )
    for number in range(1, CONFIG_FILES):
        (directory / f"app{number}.alloy").write_text(
            f'prometheus.scrape "app{number}" {{\n'
            f'\ttargets = [{{"__address__" = "127.0.0.1:{9100 + number}", "instance" = "app"}}]\n'
            "\tforward_to = [prometheus.remote_write.default.receiver]\n}\n"
        )


def measure(case: Case, work: Path) -> None:
    """Run a case once, and check that it changed every host, or none."""
    hosts = [host_name(case.play, number) for number in range(case.hosts)]
    if case.kind == "first install":
        hosts = [host_name(case.play, "new")]
        boot(hosts[0], case.play, work, "--whole")
    changed = run(case, hosts, 0 if case.kind == "no change" else next(revisions), work)
    if changed != (0 if case.kind == "no change" else len(hosts)):
        sys.exit(f"{case.kind}: {case.play} changed {changed} of {len(hosts)} hosts")
    if case.kind == "first install":
        testhost("down", hosts[0])


def run(case: Case, hosts: list[str], revision: int, work: Path) -> int:
    """Run a play over new connections, note its times, and return how many hosts it changed."""
    playbook = str(work / "play.json")
    play = {"hosts": hosts, "become": True, **PLAYS[case.play]}
    Path(playbook).write_text(json.dumps([play | BATCHES if case.kind == "rollout" else play]))
    if case.kind == "rollout" and case.play != "theirs":
        playbook = "decdn.alloy_host.rollout"
    sockets = Path(tempfile.mkdtemp(dir=work))
    environment = os.environ | {
        "ANSIBLE_SSH_CONTROL_PATH_DIR": str(sockets),
        "ANSIBLE_PIPELINING": str(case.pipelining),
    }
    command = ["ansible-playbook", "-i", str(work / "hosts.json"), playbook]
    command += ["-e", json.dumps({"target": hosts, "revision": revision})]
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
    return len(re.findall(r"changed=[1-9]", done.stdout))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def report(cases: list[Case]) -> None:
    print("| run | play | hosts | median | range | controller's CPU | ratio |")
    print("|---|---|---|---|---|---|---|")
    medians = {(it.kind, it.play, it.hosts): statistics.median(it.seconds) for it in cases}
    for case in cases:
        median = statistics.median(case.seconds)
        times = {play: medians.get((case.kind, play, case.hosts)) for play in PLAYS}
        if case.play == "theirs":
            ratio = ", ".join(f"{median / (times[it] or 0):.1f} times {it}" for it in ROLES[:2])
        else:
            ratio = f"{median / times['raw']:.2f} times raw" if times["raw"] else ""
        print(
            f"| {case.kind} | {case.play}{', pipelining' if case.pipelining else ''} "
            f"| {case.hosts} | {median:.2f} s | {min(case.seconds):.2f}-{max(case.seconds):.2f} s "
            f"| {statistics.median(case.cpu_seconds):.2f} s | {ratio} |"
        )


def cases_of(kind: str, fleet: int) -> list[Case]:
    plays = [(play, False) for play in (PLAYS if kind == "no change" else ROLES)]
    sizes = {"no change": sorted({1, fleet}), "rollout": [fleet]}.get(kind, [1])
    plays.append(("theirs", True))
    return [Case(kind, play, hosts, pipelining) for hosts in sizes for play, pipelining in plays]


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/ansible", description=__doc__)
    parser.add_argument("rounds", type=int, nargs="?", default=3)
    parser.add_argument("hosts", type=int, nargs="?", default=10)
    parser.add_argument("--only", choices=KINDS, action="append", help="may be repeated")
    arguments = parser.parse_args()
    # The runs that change nothing come first, while every host has revision 0.
    kinds = [kind for kind in KINDS if kind in (arguments.only or KINDS)]
    done = []
    with tempfile.TemporaryDirectory() as directory:
        work = Path(directory)
        write_configs(work / "configs")
        for play in ROLES:
            hosts = [host_name(play, number) for number in range(arguments.hosts)]
            for name in hosts:
                boot(name, play, work)
            run(Case("set-up", play, len(hosts), pipelining=True), hosts, 0, work)
        for kind in kinds:
            started, cases = time.monotonic(), cases_of(kind, arguments.hosts)
            # The three quickest are closest, so they get the most samples.
            further = cases[:3] * 7 if kind == "no change" else []
            for case in (further + cases) * arguments.rounds:
                measure(case, work)
            done += cases
            print(f"{kind}: {time.monotonic() - started:.0f} s", file=sys.stderr)
    report(done)


if __name__ == "__main__":
    main()
