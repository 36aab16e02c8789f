"""Writes the role's defaults and argument specs from the spec's schema.

cargo run -q -- schema | python3 ansible/generate.py [--check]
"""

import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

Property = dict[str, Any]

COLLECTION = Path(__file__).resolve().parent
PINS = COLLECTION.parent / "crates/preset/src/spec/pins.txt"
FLAG = "decdn_grafana_cloud_enabled"
# The binary treats these differently once they are set, so the role must pass no default on.
UNSET = ("grafana_alloy_settle_time",)
HEADER = "Generated from the spec by ansible/generate.py: do not edit."
TYPES = {
    "array": "list",
    "boolean": "bool",
    "integer": "int",
    "number": "float",
    "object": "dict",
    "string": "str",
}
ONLINE: Property = {
    "x-variable": "grafana_alloy_preflight_online",
    "description": "In the `preflight` entry point, also try the credentials at each endpoint.",
    "type": "boolean",
    "default": False,
}
PLAN_DATA: Property = {
    "x-variable": "grafana_alloy_plan_data",
    "description": "In check mode, also show what the change does to the series and log streams.",
    "type": "boolean",
    "default": False,
}


def is_own(key: Property) -> bool:
    """Tell ours from other roles' variables, for which a default here would hide theirs."""
    return bool(key["x-variable"] == FLAG or key["x-variable"].startswith("grafana_alloy_"))


def yaml(value: object, indent: str = "") -> str:
    """Return what follows a key's colon. JSON is YAML, but too long a line for a table or list."""
    if value and isinstance(value, dict):
        deeper = indent + "  "
        return "".join(f"\n{deeper}{key}:{yaml(item, deeper)}" for key, item in value.items())
    if value and isinstance(value, list):
        return "".join(f"\n{indent}  - {json.dumps(item)}" for item in value)
    # A long pattern is broken before a `|`. In quotes, a final backslash joins two lines.
    return " " + re.sub(r"(.{80,}?)(?=\|)", rf"\1\\\n{indent}  ", json.dumps(value))


def defaults(keys: list[Property]) -> str:
    """Return defaults/main.yml."""
    text = f"---\n# {HEADER}\n"
    for key in filter(is_own, [*keys, ONLINE, PLAN_DATA]):
        comment = textwrap.fill(
            key["description"], 100, initial_indent="# ", subsequent_indent="# "
        )
        exemption = "  # noqa: var-naming[no-role-prefix]" if key["x-variable"] == FLAG else ""
        off = "# " if key["x-variable"] in UNSET else ""
        text += f"\n{comment}\n{off}{key['x-variable']}:{yaml(key['default'])}{exemption}\n"
    return text


def option(key: Property) -> str:
    """Return one variable's entry in the argument specs."""
    kind = "raw" if isinstance(key["type"], list) else TYPES[key["type"]]
    fields = {"description": key["description"], "type": kind}
    if "items" in key:
        fields["elements"] = TYPES[key["items"]["type"]]
    if "enum" in key:
        fields["choices"] = key["enum"]
    if is_own(key) and key["x-variable"] not in UNSET:
        fields["default"] = key["default"]
    if key.get("x-secret"):
        fields["no_log"] = True
    return f"      {key['x-variable']}:{yaml(fields, ' ' * 6)}\n"


def argument_specs(keys: list[Property]) -> str:
    """Return meta/argument_specs.yml."""
    listed = [key for key in keys if key["x-variable"] != "inventory_hostname"]
    options = "".join(map(option, [*listed, PLAN_DATA]))
    return f"""---
# {HEADER}
argument_specs:
  converge:
    short_description: Install, check or remove Grafana Alloy
    description: This is what the role runs by default.
    options:
{options}
  preflight:
    short_description: Run every gate as if the flag were on, and change nothing
    description: Reads the variables of C(converge) too.
    options:
{option(ONLINE)}"""


def takes_text(key: Property) -> bool:
    """Tell whether it is a text or a table of texts. `profile`, a table of tables, lists none."""
    return key["type"] == "string" or bool(key.keys() & {"properties", "additionalProperties"})


def variables(keys: list[Property]) -> str:
    """Return the names that the action plugin has to know."""
    passed_on = "".join(f'    "{key["x-variable"]}",\n' for key in keys if not is_own(key))
    secret = "".join(f'    "{key["x-variable"]}",\n' for key in keys if key.get("x-secret"))
    texts = "".join(f'    "{key["x-variable"]}",\n' for key in keys if takes_text(key))
    whole = (key for key in keys if key["type"] == "integer")
    numbers = "".join(f'    "{key["x-variable"]}": {key["default"]},\n' for key in whole)
    version = next(key["default"] for key in keys if key["x-variable"] == "grafana_alloy_version")
    lines = (line.split() for line in PINS.read_text().splitlines() if not line.startswith("#"))
    pins = "".join(f'    "{name}": "{digest}",\n' for digest, name in lines)
    return (
        f'"""{HEADER}"""\n\nPASSED_ON = [\n{passed_on}]\nSECRET = [\n{secret}]\n'
        f"TEXTS = {{\n{texts}}}\n# With their defaults.\nNUMBERS = {{\n{numbers}}}\n"
        f'VERSION = "{version}"\nPINS = {{\n{pins}}}\n'
    )


def main() -> int:
    """Write each file, or with `--check` name those that are stale."""
    keys = list(json.load(sys.stdin)["properties"].values())
    files = {
        COLLECTION / "roles/grafana_alloy/defaults/main.yml": defaults(keys),
        COLLECTION / "roles/grafana_alloy/meta/argument_specs.yml": argument_specs(keys),
        COLLECTION / "plugins/plugin_utils/variables.py": variables(keys),
    }
    stale = [path for path, text in files.items() if not path.exists() or path.read_text() != text]
    for path in stale:
        if "--check" in sys.argv:
            print(f"{path} is stale: run `cargo run -q -- schema | python3 ansible/generate.py`")
        else:
            path.write_text(files[path])
    return int("--check" in sys.argv and bool(stale))


if __name__ == "__main__":
    sys.exit(main())
