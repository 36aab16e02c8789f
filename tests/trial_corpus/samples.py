"""Data that the corpus' pipelines have something to do to."""

import json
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
