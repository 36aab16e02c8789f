"""What Alloy scrapes arrives in a real Prometheus, over TLS, with the token and with our labels."""

from collections.abc import Iterator
from functools import partial

from . import servers
from .host import PATIENCE_SECONDS, apply, lasting, run

LABELS = 'instance="node-1",region="eu-west",deployment_environment="production"'
HOST = f'job="integrations/node_exporter",{LABELS}'
EXPECTED = {
    "the node": f'{servers.NODE_SERIES}{{job="decdn-node",{LABELS}}} == 42',
    "the machine": f"node_memory_MemTotal_bytes{{{HOST}}} > 0",
    "the machine's units, through the sandbox": (
        f'node_systemd_unit_state{{name="alloy.service",state="active",{HOST}}} == 1'
    ),
    "Alloy itself": f'alloy_build_info{{job="integrations/alloy",{LABELS}}} == 1',
}


def missing(expression: str) -> str | None:
    """Return a complaint unless Prometheus has such a series."""
    return None if servers.query(expression) else f"Prometheus has no {expression}"


def check(seconds: float = PATIENCE_SECONDS) -> Iterator[tuple[str, str | None]]:
    """Yield each kind of metric, and what is wrong with it."""
    with servers.running():
        yield "the install", apply({"scrape_interval": "2s", "host_scrape_interval": "5s"})
        for name, expression in EXPECTED.items():
            yield name, lasting(partial(missing, expression), seconds)
        run("systemctl", "stop", "alloy.service")  # While there is somewhere to flush to.
