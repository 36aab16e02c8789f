//! The codes that the installer reports, each with what `explain` says of it.

/// Declares codes, and `TOPICS` with what `explain` says of each.
///
/// A code is a constant. After `enum Name;` it is a variant instead, for callers that match on it,
/// and one that another crate explains may stand without its text.
#[macro_export]
macro_rules! codes {
    (enum $type:ident; $($name:ident = $code:expr $(=> $why:literal)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type { $($name),* }

        impl $type {
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => $code),* }
            }

            /// `None` if the diagnostic's code is not one of these.
            pub fn of(diagnostic: &$crate::Diagnostic) -> Option<Self> {
                [$(Self::$name),*].into_iter().find(|code| code.name() == diagnostic.code)
            }
        }

        pub const TOPICS: &[$crate::Topic] = &[$($($crate::Topic { code: $code, why: $why },)?)*];
    };
    ($($name:ident = $code:literal: $why:literal;)*) => {
        $(pub const $name: &str = $code;)*
        pub const TOPICS: &[$crate::Topic] = &[$($crate::Topic { code: $code, why: $why }),*];
    };
}

codes! {
    USAGE = "usage": "The command line is wrong. `alloy-host COMMAND --help` lists what it takes.";
    SPEC_UNREADABLE = "spec-unreadable":
        "A spec file can't be opened, is over 4 MB (64 MB of JSON), or is not a TOML, YAML or JSON \
         table of keys.";
    UNKNOWN_KEY = "unknown-key":
        "A misspelt key would leave its default in force without a word. In an inventory, other \
         roles' variables are passed over.";
    MISSING_KEY = "missing-key":
        "A mandatory key is left out. `apply` and `plan` need `enabled`, stated or stored, so that \
         a forgotten file never tears a host down.";
    INVALID_VALUE = "invalid-value":
        "A value has the wrong type or form, clashes with another, or is a Jinja expression or a \
         vault value, which only Ansible can read.";
    NOT_LOOPBACK = "not-loopback":
        "Alloy's receivers and admin server ask for no password, so they listen on loopback only, \
         but for `allow_listeners`. Scrapes stay there too. Addresses are parsed: a name is never trusted.";
    URL_NOT_HTTPS = "url-not-https":
        "The token goes with every request, so each endpoint, in the spec or in the secret file, \
         must be https, unless its `_allow_http` key is true.";
    OTLP_ENDPOINT_CONFLICT = "otlp-endpoint-conflict":
        "With the flag on, the node must send to our receiver. Another `node_otlp_endpoint` would \
         win, and no trace would arrive.";
    UNSUPPORTED_ARCH = "unsupported-arch":
        "Alloy is pinned for amd64 and arm64. The kernel and the package manager must both name the same one.";
    UNSUPPORTED_HOST = "unsupported-host":
        "The host must run systemd, and have dpkg or rpm unless `install_method` is `manual`.";
    NEEDS_ROOT = "needs-root":
        "Only root can change the host, or read the secret file and the receipt.";
    NOT_CHECKED = "not-checked":
        "This run could not check something: it is not root, or it downloads nothing.";
    HOST_UNREADABLE = "host-unreadable":
        "A file, an account or a unit could not be looked at, so nothing was decided.";
    SECRET_MISSING = "secret-missing":
        "The secret file must be a regular file, unless `api_token` or `credentials_file` has us \
         write it.";
    SECRET_SYMLINK = "secret-symlink":
        "Whoever can change a link's target would choose where the telemetry goes.";
    SECRET_MODE = "secret-mode":
        "The secret file must be 0600, in directories that only root can write. systemd reads it \
         for Alloy.";
    SECRET_OWNER = "secret-owner":
        "The secret file must belong to root:root, and the directories above it to root.";
    SECRET_KEY_MISSING = "secret-key-missing":
        "Alloy reads an unset key as an empty string, and then fails to load or to deliver.";
    SECRET_SYNTAX = "secret-syntax":
        "systemd would lose or garble a line of the secret file, and may log its value.";
    SECRET_OVERWRITE = "secret-overwrite":
        "`api_token` and `secret_env` replace only what they wrote, unless `overwrite_host_file` is \
         true. A copy of the host's file is then saved.";
    SECRET_ORPHANED = "secret-orphaned":
        "The secret file was written from `api_token`, which is now empty: the inventory has \
         probably lost it. The file stays as it is. Deleting the record hands it to the host.";
    SECRET_RECORD = "secret-record":
        "The record beside the secret file says who wrote that file. It is one line, \
         `inventory <sha256>` or `host <sha256>`.";
    SECRET_KEPT = "secret-kept": "Teardown leaves a secret file that we did not create.";
    SECRET_CHANGED = "secret-changed":
        "systemd reads the secret file only at a start, so Alloy still uses the old values.";
    SOURCE_MISSING = "source-missing":
        "`config_source` can't be read; or `deb_path` or `manual_bin_src` can't, and the host does \
         not have its content yet.";
    DOWNLOAD_FAILED = "download-failed":
        "The release could not be fetched in three tries, or within `download_timeout`.";
    DIGEST_MISMATCH = "digest-mismatch":
        "The package or binary is not the pinned one. Nothing of it is installed or run.";
    VERSION_MISMATCH = "version-mismatch":
        "The package, or its binary, is not `version`. Versions compare whole: 1.19.20 is not 1.19.2.";
    PORT_IN_USE = "port-in-use":
        "Another process holds a port that Alloy needs. Alloy can pass its own health check with a \
         dead receiver.";
    FILE_MISSING = "file-missing":
        "The config reads a file that is not there. It is an error if a component fails without it, \
         and a warning for a log, which may come later.";
    SANDBOX_DENIES = "sandbox-denies":
        "The config needs what Alloy's sandbox or its user lacks. Alloy often stays healthy without \
         it, and sends nothing. The help names the key that grants it.";
    BYPASSES_PRESET = "bypasses-preset":
        "Your config sends straight to a component of the preset, so that data gets neither the \
         host's labels nor its URLs redacted.";
    PIPELINES_STOP = "pipelines-stop":
        "The Alloy that `adopt` takes over runs pipelines that the new config lacks.";
    NOT_KEPT = "not-kept":
        "The Alloy that `adopt` takes over has a user, group, variable, flag or storage directory that \
         the new one would lack, or leaves a file unloaded that the new one would load. The help \
         names the key that keeps it, and `alloy-host init` sets them all.";
    DOWNGRADE = "downgrade":
        "The host has a newer Alloy than `version`. Taking it over is refused until `version` is stated.";
    OTHER_AGENTS_CONFIG = "other-agents-config":
        "This is a config of Promtail, Grafana Agent, Prometheus or the OpenTelemetry Collector. \
         `alloy-host init DIR --from FILE` converts it.";
    NOT_CONVERTED = "not-converted":
        "`init` could not carry over all of an older agent's settings, or could not read them.";
    PORT_DENIED = "port-denied":
        "Alloy lacks the capability to bind a privileged port. It would stay healthy, and not listen.";
    WOULD_NOT_START = "would-not-start":
        "Alloy would fail to start: a file that it needs is gone, or will be after a reboot, or a \
         component runs on its last good value. A running Alloy is then not restarted.";
    RELOAD_FAILED = "reload-failed":
        "Alloy can't reload every good config: a reload may hang, panic, or find its own port \
         taken. So a restart is tried before the run is undone.";
    SLOW_START = "slow-start":
        "Alloy needed longer than `start_timeout`, but kept working, as it does to replay a large WAL.";
    BACKLOG = "backlog":
        "A sink holds data that its backend has not taken. In memory, that is lost at a restart. In \
         the spool it waits, until a teardown or `buffer = \"memory\"` takes the spool away.";
    SPOOL_DOWN = "spool-down":
        "The spool does not run, or does not answer. Nothing leaves the host until it does.";
    SPOOL_FULL = "spool-full":
        "The spool has reached `buffer_size_mb`, or the disk is nearly full, and the backend takes \
         nothing. Alloy holds what it can, and OTLP senders get no answer.";
    SPOOL_REJECTED = "spool-rejected":
        "The backend rejects the spool's credentials, or its URL is wrong. The data waits until that \
         is put right.";
    DATA_DROPPED = "data-dropped":
        "Data will never arrive: the backend refused its content, its file was damaged, or it still \
         waited when the spool was taken away.";
    OLD_QUEUE = "old-queue":
        "An earlier alloy-host kept unsent data in Alloy's OTLP queue. Only the Alloy that runs now \
         can deliver that, so it is not replaced until it has.";
    NOT_DELIVERED = "not-delivered":
        "With `require_delivery`, each endpoint must accept us, each source must work, and the \
         backend must acknowledge each signal that has data.";
    DATA_STOPPED = "data-stopped":
        "A source that delivered before the run, and that the new config still has, delivers no \
         longer. The run is undone, unless `allow_data_stop` is true.";
    SENT_AGAIN = "sent-again":
        "Alloy keeps its place in a file by the source's name and the file's labels. With another \
         name or label it sends the whole file again.";
    DISK_FULL = "disk-full": "A file system that this run writes to has too little room.";
    DISK_READ_ONLY = "disk-read-only": "A file system that this run writes to is read-only.";
    FOREIGN_INSTALL = "foreign-install":
        "An Alloy that is not ours is enabled, running or configured. `adopt = true` saves its \
         files and takes over, once; teardown then puts them back.";
    LOCKED = "locked": "Another run holds the host, or another program holds the package manager's lock.";
    RECEIPT_DAMAGED = "receipt-damaged":
        "Without its receipt, only what bears our marker counts as ours. The package stays.";
    RECEIPT_NEWER = "receipt-newer":
        "A newer alloy-host wrote the receipt. This one could misread what is ours.";
    FLEET_REJECTED = "fleet-rejected":
        "Fleet Management refuses the host's credentials, so none of its pipelines would run.";
    FLEET_UNAVAILABLE = "fleet-unavailable":
        "Fleet Management does not answer. A restart would stop its pipelines until it is \
         back, so that is refused. A reload goes on, and so does the start of a stopped Alloy.";
    VALIDATE_FAILED = "validate-failed":
        "The installed Alloy rejects the new config, so the live one was not replaced.";
    STEP_FAILED = "step-failed": "A change could not be made, so the run was undone.";
    UNHEALTHY = "unhealthy":
        "Alloy is not running, does not stay up, is not ready, or has a component that is not healthy.";
    INTERRUPTED = "interrupted":
        "A signal ended this run, which was undone; or an earlier run was killed, which the next \
         `apply` or `teardown` finishes.";
    UNDONE = "undone": "The run failed, and its changes were taken back.";
    UNDO_FAILED = "undo-failed":
        "Part of a failed run could not be taken back. It stays on record for the next run.";
    LEFT_BEHIND = "left-behind":
        "Removal stopped at a mount, or at a file that is not ours.";
    COPY_SAVED = "copy-saved":
        "A run replaces or removes a file that has something of yours in it, so it first saves a copy \
         in /var/lib/alloy-host-saved. Only root can read that, and no run removes it.";
    DROP_IN = "drop-in": "A systemd drop-in overrides a setting of our unit.";
    DRIFT = "drift": "The host differs from the spec last applied. `apply` repairs it.";
    NODE_WIRING = "node-wiring":
        "node.toml names another metrics port or OTLP endpoint than Alloy uses.";
    JOURNAL_GROUP = "journal-group":
        "Alloy reads the journal as a member of systemd-journal. Without that group it stays \
         healthy, and sends nothing.";
}
