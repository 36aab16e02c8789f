//! The codes that the probes and `doctor` report, each with what `explain` says of it.

crate::codes! {
    TOKEN_REJECTED = "token-rejected":
        "The endpoint does not know the token: it is wrong, expired or revoked. Alloy stays \
         healthy. The spool keeps the data meanwhile, and without one it is dropped.";
    SCOPE_MISSING = "scope-missing":
        "The token is known, but its access policy lacks this signal's scope.";
    INSTANCE_REJECTED = "instance-rejected":
        "The user is not this endpoint's instance id. Metrics, logs, OTLP and Fleet Management \
         each have their own.";
    CREDENTIALS_REJECTED = "credentials-rejected":
        "The endpoint refuses the user or the token, and its reply does not say which.";
    WRONG_URL = "wrong-url":
        "The URL is not one, or what answers there is not this signal's endpoint. A probe never \
         follows a redirect, so that credentials go only where they were sent.";
    DNS_FAILED = "dns-failed": "This host can't find the address of an endpoint's name.";
    CONNECTION_FAILED = "connection-failed":
        "The endpoint's port is closed, filtered, or has no route from this host.";
    PROXY_FAILED = "proxy-failed":
        "The proxy that Alloy is given can't be reached, or won't open a tunnel to the endpoint.";
    TLS_FAILED = "tls-failed":
        "The endpoint's certificate is not trusted, has expired or is for another name, or the \
         handshake fails. No credentials were sent.";
    CLOCK_SKEW = "clock-skew":
        "This host's clock differs from the endpoint's. Data is stored under the wrong time, and \
         from about ten minutes off it is refused.";
    ENDPOINT_UNAVAILABLE = "endpoint-unavailable":
        "The endpoint is reached, but gives no reply, a 5xx, a 429, or one that says nothing of \
         the credentials.";
    ALLOY_DOWN = "alloy-down":
        "No Alloy runs, it keeps exiting, or its admin server does not answer.";
    CONFIG_BROKEN = "config-broken":
        "Alloy's config can't be read, has errors, or is not the one that Alloy has loaded.";
    NO_ROUTE = "no-route": "What a source collects is wired to nothing that sends it.";
    TARGET_DOWN = "target-down":
        "A scrape has no targets, or one fails. Alloy stays healthy, and sends only `up 0` for it.";
    SERVICE_DOWN = "service-down":
        "An exporter answers its scrape, but can't reach the database or server that it measures. \
         Its target is up, and a series such as `pg_up` is 0.";
    COMPONENT_FAILING = "component-failing":
        "A healthy component counts failures of its own, such as lines that it could not parse. It \
         is an error while most of its data fails.";
    WAL_BROKEN = "wal-broken":
        "Remote write's WAL is damaged or gone, as after a full disk. Alloy stays healthy and sends \
         no samples until it is restarted, which `apply` does.";
    TOO_MANY_FILES = "too-many-files":
        "Alloy is at or near its limit of open files. At the limit it can open no log and no \
         connection.";
    JOURNAL_UNREADABLE = "journal-unreadable":
        "Alloy's user can't open the system journal. The source stays healthy, and reads nothing.";
    FILE_UNREADABLE = "file-unreadable":
        "Alloy's user can't read a log file, its sandbox hides one, or a source finds none. The \
         source stays healthy, and sends nothing of that file.";
    DELIVERY_FAILING = "delivery-failing":
        "Data is being lost at an endpoint, nothing that was sent has ever arrived, or the spool's \
         last request failed or was refused. Failures that have stopped are no error.";
}
