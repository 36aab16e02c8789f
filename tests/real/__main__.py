"""Runs one check, and reports each case that fails."""

import sys
import textwrap
from collections.abc import Iterable

from . import compare, metrics, variants
from .host import package


def report(part: str, outcomes: Iterable[tuple[str, str | None]]) -> int:
    """Print the failures and the count, and return the exit code. No case at all is a failure."""
    passed = failed = 0
    for name, problem in outcomes:
        if problem:
            print(f"FAILED {name}\n{textwrap.indent(problem, '    ')}", flush=True)
            failed += 1
        else:
            passed += 1
    print(f"{part}: {passed} passed, {failed} failed")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    checks = {
        "variants": variants.check(every=False),
        "every-variant": variants.check(every=True),
        "metrics": metrics.check(),
        "compare": compare.check(package()["binary_on_host"]),
    }
    sys.exit(report(sys.argv[1], checks[sys.argv[1]]))
