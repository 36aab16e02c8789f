"""The one list of what Alloy is never given. The linter's rules for these come from the source."""

import re

# Each word is looked for anywhere in a config, so it rules out components, blocks and values alike.
WORDS = {
    "may ask a cloud's metadata address": """
        aws ec2 lightsail s3 sigv4 cloudwatch msk azure gcp gce google cloud_provider oauth_config
        resourcedetection datadog snowflake databricks digitalocean hetzner ionos linode openstack
        ovhcloud scaleway triton oraclecloud alibaba tencent metadata.internal
    """,
    "calls a vendor's service by default": "loki.source.cloudflare prometheus.exporter.github",
    "reaches for the machine's kernel, devices or sockets": """
        ebpf pyroscope.java cadvisor discovery.docker loki.source.docker unix:// .sock tpm "perf"
    """,
    "does nothing on Linux": "prometheus.exporter.windows loki.source.windowsevent",
    "is not in the build from the Go module": "stage.pattern loki.rules.kubernetes",
}
_REASONS = {word: reason for reason, words in WORDS.items() for word in words.split()}
_WORD = re.compile("|".join(map(re.escape, _REASONS)))
_ADDRESS = re.compile(r"(?<![\d.])(?!127\.|0\.0\.0\.0)\d+\.\d+\.\d+\.\d+|\[[\da-f]+:[\da-f:]*:")


def reason(config: str) -> str | None:
    """Why Alloy must not run this, if so."""
    config = config.lower()
    if found := _WORD.search(config):
        return _REASONS[found[0]]
    return "names an address off loopback" if _ADDRESS.search(config) else None


def on_loopback(config: str) -> str:
    """A config from elsewhere, with the hosts of its URLs and addresses made the sandbox's own."""
    config = re.sub(r"(://(?:[^/@\s\"]*@)?)[\w.-]+", r"\g<1>127.0.0.1", config)
    return re.sub(r'(?<=["(])(?!0\.0\.0\.0)[\w.-]+(?=:\d{2,5}[")/])', "127.0.0.1", config)
