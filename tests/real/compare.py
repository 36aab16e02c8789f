"""Our `lint` and `fmt` against Alloy's `validate` and `fmt`, on every config that we have."""

import difflib
import json
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from .host import GIVEN, lasting, run, unwell
from .variants import variants

# Both programs take these spellings.
EVERYTHING = ["--stability.level=experimental", "--feature.community-components.enabled"]
TRIAL_ADDRESS = "127.0.0.1:12399"
TRIAL_SECONDS = 10


def configs() -> Iterator[tuple[str, bytes]]:
    """Yield names and texts: files, the manual's examples, and what we render."""
    given = GIVEN / "configs"
    for file in sorted(given.rglob("*.alloy")):
        yield str(file.relative_to(given)), file.read_bytes()
    for page in sorted(given.rglob("*.md")):
        examples = re.findall(rb"^```alloy\n(.*?)^```", page.read_bytes(), re.DOTALL | re.MULTILINE)
        for number, example in enumerate(examples, 1):
            yield f"{page.relative_to(given)}, example {number}", example
    for name, keys in variants(every=False).items():
        spec = json.dumps({"region": "eu-west", **keys}).encode()
        rendered = run("alloy-host", "render", "config", "-f", "-", given=spec)
        rendered.check_returncode()
        yield f"the variant {name}", rendered.stdout


def lint_errors(file: Path) -> list[str]:
    """Return our errors that say that Alloy won't load the file."""
    of_loading_configs = (GIVEN / "other-rules").read_text().split()
    linted = run("alloy-host", "lint", "--no-config", "--format=json", *EVERYTHING, file)
    return [
        f"line {found['line']}: {found['code']}: {found['message']}"
        for found in json.loads(linted.stdout)["diagnostics"]
        if found["level"] == "error" and found["code"] not in of_loading_configs
    ]


def validate_errors(alloy: str, file: Path) -> list[str]:
    """Return Alloy's errors. It exits 1 on warnings too."""
    validated = run(alloy, "validate", *EVERYTHING, file)
    lines = validated.stderr.decode(errors="replace").splitlines()
    errors = [it for it in lines if it.startswith("Error:") and it != "Error: validation failed"]
    if validated.returncode and not errors and not any(it.startswith("Warning:") for it in lines):
        return [f"it exited with {validated.returncode}", *lines[:3]]
    return errors


def loads(alloy: str, file: Path) -> bool:
    """Return whether Alloy, with no privilege, runs the file with every component healthy."""
    command = [alloy, "run", f"--server.http.listen-addr={TRIAL_ADDRESS}", "--disable-reporting"]
    as_ops = ["setpriv", "--reuid=ops", "--regid=ops", "--clear-groups"]
    with subprocess.Popen(
        [*as_ops, *command, *EVERYTHING, str(file)], cwd=file.parent, stderr=subprocess.DEVNULL
    ) as process:

        def undecided() -> str | None:
            return unwell(f"http://{TRIAL_ADDRESS}") if process.poll() is None else None

        try:
            return not lasting(undecided, TRIAL_SECONDS) and process.poll() is None
        finally:
            process.kill()


def lint_disagreement(alloy: str, text: bytes) -> str | None:
    """We must refuse all that `validate` does. Where we refuse more, `run` has the last word."""
    with TemporaryDirectory() as directory:
        shutil.chown(directory, "ops")
        file = Path(directory, "config.alloy")
        file.write_bytes(text)
        ours, theirs = lint_errors(file), validate_errors(alloy, file)
        if theirs and not ours:
            return "\n".join(["`alloy validate` refuses it, and we don't:", *theirs])
        if ours and not theirs and loads(alloy, file):
            return "\n".join(["Alloy runs it, and we say that it won't:", *ours])
    return None


def formatted(program: str, text: bytes) -> bytes | None:
    """Return what a formatter makes of the text, or None if it refuses it."""
    done = run(program, "fmt", "-", given=text)
    return None if done.returncode else done.stdout


def fmt_disagreement(alloy: str, text: bytes) -> str | None:
    """Both must refuse the text, or give the same bytes. Alloy may need a second run."""
    ours, theirs = formatted("alloy-host", text), formatted(alloy, text)
    if ours == theirs:
        return None
    if ours is None or theirs is None:
        return f"only {'our' if ours is None else 'its'} `fmt` refuses it"
    again = formatted(alloy, theirs)
    # Where Alloy breaks a file, it has to accept our result.
    if ours == (formatted(alloy, ours) if again is None else again):
        return None
    old, new = (side.decode(errors="replace").split("\n") for side in (theirs, ours))
    diff = difflib.unified_diff(old, new, "alloy fmt", "alloy-host fmt", lineterm="", n=1)
    return "\n".join(["the results differ:", *diff])


def check(alloy: str) -> Iterator[tuple[str, str | None]]:
    """Yield each comparison's name, and the disagreement."""
    for name, text in configs():
        yield f"lint of {name}", lint_disagreement(alloy, text)
        yield f"fmt of {name}", fmt_disagreement(alloy, text)
