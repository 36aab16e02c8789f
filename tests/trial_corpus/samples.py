"""Data that the corpus' pipelines have something to do to."""

import gzip
import json
import struct
import time
from collections.abc import Iterator
from typing import Any


def nested(second: int, **log: str) -> str:
    return json.dumps({"log": json.dumps(log), "timestamp": f"2020-01-02T03:04:0{second}Z"})


LINES = f"""\
{nested(1, is_secret="false", level="info", message="order taken")}
{nested(2, is_secret="true", level="debug", message="a card's number")}
level=warn msg="slow \\"disk\\" <é> & more"
{nested(3, level="error", message="order lost")}
level=info msg="last words"
"""

METRICS = """\
# TYPE orders_total counter
orders_total{shop="a",job="its own"} 7
orders_total{shop="b \\"x\\"",cluster="its own"} 1e3
# TYPE wait_seconds histogram
wait_seconds_bucket{le="1"} 2
wait_seconds_bucket{le="+Inf"} 3
wait_seconds_sum 4.5
wait_seconds_count 3
"""

SYSLOG = """\
<34>1 2020-01-02T03:04:05Z sw1 sshd 12 - [a@1 site="b"] login ok
<30>Dec 31 10:15:02 sw2 portd[88]: login ok
<39>1 2020-01-02T03:04:06Z sw3 sshd 12 - - a debug message
<34>1 2020-01-02T03:04:07Z sw1 sshd 12 - -
<34>1 2020-01-02T03:04:08Z sw1 sshd 12 - - last words
"""

GELF = """\
{"version": "1.1", "host": "a", "short_message": "one", "timestamp": 1577934245, "_user": 7}
not JSON
{"version": "1.1", "host": "b", "short_message": "two", "timestamp": 1577934246, "level": 7}
"""

# What a source reads, by the name that a test gives.
BY_NAME = {
    "lines": LINES.encode(),
    "odd-lines": b"\xef\xbb\xbfa\r\n\n b \r\r\nc\n",
    "latin1": LINES.encode("latin1"),
    "utf16": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.rstrip().encode()),
    "syslog": SYSLOG.encode(),
    "gelf": GELF.encode(),
}


def remote_write(labels: dict[str, str], value: float) -> bytes:
    """One sample as protobuf, in Snappy's format. Each part is under 128 bytes."""

    def field(number: int, data: bytes) -> bytes:
        return bytes([number << 3 | 2, len(data)]) + data

    now = time.time_ns() // 10**6 + 2000
    varint = bytes(now >> shift & 0x7F | 0x80 * (shift < 35) for shift in range(0, 42, 7))
    pairs = (field(1, field(1, k.encode()) + field(2, v.encode())) for k, v in labels.items())
    sample = field(2, b"\x09" + struct.pack("<d", value) + b"\x10" + varint)
    request = field(1, b"".join(pairs) + sample)
    return bytes([len(request), 60 << 2, len(request) - 1]) + request


def docker_log() -> bytes:
    lines = [f"2026-01-01T00:00:00Z {line}\n".encode() for line in LINES.splitlines()]
    return b"".join(struct.pack(">B3xI", 1, len(line)) + line for line in lines)


def attributes(pairs: dict[str, str]) -> dict[str, Any]:
    return {"attributes": [{"key": k, "value": {"stringValue": v}} for k, v in pairs.items()]}


def otlp() -> Iterator[tuple[str, dict[str, Any]]]:
    now = time.time_ns() + 2 * 10**9
    process = {"service.name": "cart", "key1": "one", "process.command_line": "cart password=x -v"}
    private = {"user.email": "a@example.com", "account_email": "b@example.com", "api_token": "t"}
    web = {"http.method": "GET", "http.route": "/cart", "http.status_code": "200", "db.table": "t"}
    kinds = [
        private | {"credit_card": "4111111111111111"},
        web,
        {"container.name": "app_container_1"},
    ]
    spans = [
        {
            "name": f"span {number}",
            "traceId": f"{number:032x}",
            "spanId": f"{number:016x}",
            "startTimeUnixNano": str(now - 5_000_000),
            "endTimeUnixNano": str(now),
            **attributes(pairs),
        }
        for number, pairs in enumerate(kinds, 1)
    ]
    logs = [
        {"body": {"stringValue": body}, "severityNumber": level, **attributes(pairs)}
        for body, level, pairs in [("lost", 17, private), ("ok", 9, web), ("password=x", 17, {})]
    ]
    times = {"startTimeUnixNano": str(now - 10**9), "timeUnixNano": str(now)}
    points = [{"asInt": str(n), **times, **attributes(pairs)} for n, pairs in enumerate(kinds, 1)]
    bucketed = {
        "count": "3",
        "sum": 4.5,
        "bucketCounts": ["2", "1"],
        "explicitBounds": [1],
        **times,
    }
    metrics = [
        {
            "name": "cart.orders",
            "sum": {"aggregationTemporality": 2, "isMonotonic": True, "dataPoints": points},
        },
        {
            "name": "cart.wait",
            "unit": "s",
            "histogram": {"aggregationTemporality": 2, "dataPoints": [bucketed]},
        },
    ]

    def request(kind: str, records: dict[str, Any]) -> dict[str, Any]:
        return {f"resource{kind}": [{"resource": attributes(process), f"scope{kind}": [records]}]}

    yield "/v1/logs", request("Logs", {"logRecords": logs})
    yield "/v1/metrics", request("Metrics", {"metrics": metrics})
    yield "/v1/traces", request("Spans", {"spans": spans})
