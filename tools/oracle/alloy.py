"""Asks the real Alloy, and remembers what it said."""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from .sandbox import UNSHARE

Method = Literal["reload", "start", "validate"]


class Verdict(NamedTuple):
    # `runs`, `unhealthy`, `refused`, `panics`, or `machine` if a file or a server decided it.
    kind: str
    said: str

    @property
    def is_refusal(self) -> bool:
        return self.kind in ("refused", "panics")

    def contradicts(self, errors: list[str]) -> bool:
        return self.kind == "runs" if errors else self.is_refusal


class Oracle:
    def __init__(self, binary: Path, memory: Path, jobs: int) -> None:
        self.binary, self.memory, self.jobs = binary, memory, jobs
        self.lock = threading.Lock()
        self.known: dict[tuple[str, str], Verdict] = {}
        memory.parent.mkdir(parents=True, exist_ok=True)
        memory.touch()
        for line in memory.read_text().splitlines():
            method, digest, *verdict = json.loads(line)
            self.known[method, digest] = Verdict(*verdict)

    def recall(self, config: str, *methods: Method) -> Verdict | None:
        digest = _digest(config)
        found = (self.known.get((method, digest)) for method in methods)
        return next(filter(None, found), None)

    def ask(self, method: Method, configs: list[str]) -> list[Verdict]:
        """For `reload`, the verdict of a start stands in if there is one."""
        methods: tuple[Method, ...] = ("start", "reload") if method == "reload" else (method,)
        new = [config for config in dict.fromkeys(configs) if not self.recall(config, *methods)]
        if new:
            print(f"asking Alloy about {len(new)} configs ({method})", file=sys.stderr)
            queue = iter(new)
            with ThreadPoolExecutor(self.jobs) as pool:
                for job in [pool.submit(self._work, method, queue) for _ in range(self.jobs)]:
                    job.result()
        return [verdict for config in configs if (verdict := self.recall(config, *methods))]

    def _work(self, method: Method, queue: Iterator[str]) -> None:
        with (
            tempfile.TemporaryDirectory() as root,
            subprocess.Popen(
                [*UNSHARE, sys.executable, "-Bm", "oracle.worker", root, str(self.binary)],
                cwd=Path(__file__).parents[1],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            ) as worker,
        ):
            assert worker.stdin and worker.stdout
            for config in queue:
                # The `http` block would change the server that takes the reloads.
                used = "start" if method == "reload" and re.search("(?m)^http ", config) else method
                print(json.dumps([used, config]), file=worker.stdin, flush=True)
                if not (line := worker.stdout.readline()):
                    raise SystemExit("oracle: the sandbox has ended")
                verdict = self.known[used, _digest(config)] = Verdict(*json.loads(line))
                with self.lock, self.memory.open("a") as memory:
                    print(json.dumps([used, _digest(config), *verdict]), file=memory)


def _digest(config: str) -> str:
    return hashlib.sha256(config.encode()).hexdigest()[:24]
