//! A file for each well-known service that runs on the host. Each sends through the preset.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use alloy_host_desired::names::is_word;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_host::identity::Disk;
use alloy_host_host::{files, process, sockets, systemd};
use alloy_host_runtime::unit_file::words;
use alloy_host_syntax::quote;

use crate::discover::{Kind, Service};
use crate::draft::Draft;

const LOGS: &str = "loki.process.preset.receiver";
const METRICS: &str = "prometheus.relabel.preset.receiver";
const POSTGRES_SOCKETS: &str = "/run/postgresql";

pub fn add_all(services: &[Service], draft: &mut Draft) {
    let mut seen = Vec::new();
    for service in services.iter().filter(|service| service.pid.is_some()) {
        let (name, product, make): (_, _, fn(&Service, &str, &mut Draft) -> String) =
            match service.kind {
                Kind::Nginx => ("nginx", "nginx", nginx),
                Kind::Postgres => ("postgres", "PostgreSQL", postgres),
                Kind::Redis => ("redis", "Redis", redis),
                Kind::Docker => ("docker", "Docker", docker),
                Kind::Agent(_) | Kind::NodeExporter => continue,
            };
        seen.push(name);
        let label = match seen.iter().filter(|earlier| **earlier == name).count() {
            1 => name.to_owned(),
            number => format!("{name}_{number}"),
        };
        let text = make(service, &label, draft);
        if !text.is_empty() {
            draft.add_file(&label, &text);
            draft.sources.push(format!("{product}, {}", service.unit));
        }
    }
}

/// Scrapes an exporter of Alloy's under this `job`.
pub fn scrape(label: &str, exporter: &str, job: &str, draft: &Draft) -> String {
    scrape_into(label, exporter, job, METRICS, draft)
}

fn scrape_into(label: &str, exporter: &str, job: &str, receiver: &str, draft: &Draft) -> String {
    let schedule = draft
        .text("host_scrape_interval")
        .map(quote)
        .map(|interval| format!("scrape_interval = {interval}\nscrape_timeout = {interval}\n"));
    format!(
        include_str!("../templates/scrape.alloy.txt"),
        label = label,
        exporter = exporter,
        job = quote(job),
        receiver = receiver,
        schedule = schedule.unwrap_or_default(),
    )
}

/// The log files that a service has open, as patterns that outlast their rotation.
fn log_patterns(service: &Service) -> BTreeSet<String> {
    let pids = systemd::show(&service.unit).unwrap_or_default().processes();
    let mut open: Vec<_> = pids.into_iter().filter_map(process::open_files).flatten().collect();
    // Redis opens its log anew for each line.
    if service.kind == Kind::Redis {
        open.extend(
            redis_setting(service, "logfile").map(|it| service.identity.absolute(it.as_ref())),
        );
    }
    open.iter().filter(|path| path.is_file()).filter_map(|path| log_pattern(path)).collect()
}

fn log_pattern(path: &Path) -> Option<String> {
    let directory = path.parent()?;
    let is_log = path.extension().is_some_and(|suffix| suffix == "log");
    if is_log && directory != Path::new("/var/log") {
        Some(directory.join("*.log").to_str()?.to_owned())
    } else if is_log || path.starts_with("/var/log") {
        Some(path.to_str()?.to_owned())
    } else {
        None
    }
}

/// It is empty for a service that logs only to the journal, which the preset reads.
fn tail(service: &Service, label: &str, receivers: &[&str]) -> String {
    let target =
        |path: &String| format!("{{__path__ = {}, job = {}}},\n", quote(path), quote(&job(label)));
    let targets: String = log_patterns(service).iter().map(target).collect();
    if targets.is_empty() || receivers.is_empty() {
        return String::new();
    }
    let receivers = receivers.join(", ");
    format!(
        include_str!("../templates/tail.alloy.txt"),
        label = label,
        targets = targets,
        receivers = receivers
    )
}

fn job(label: &str) -> String {
    format!("integrations/{label}")
}

fn log_receivers(draft: &Draft) -> Vec<&'static str> {
    if draft.is_on("logs_enabled") { vec![LOGS] } else { Vec::new() }
}

/// Alloy has no exporter for nginx, so its requests are counted in its access log.
fn nginx(service: &Service, label: &str, draft: &mut Draft) -> String {
    let counter = format!("loki.process.{label}.receiver");
    let mut receivers = log_receivers(draft);
    if !draft.is_on("metrics_enabled") {
        return tail(service, label, &receivers);
    }
    receivers.push(&counter);
    let logs = tail(service, label, &receivers);
    if logs.is_empty() {
        return logs;
    }
    draft.set_default(
        "self_metrics_drop",
        "nginx_.*",
        "nginx.alloy sends these under its own job.",
    );
    let exporter = format!("prometheus.exporter.self.{label}");
    let receiver = format!("prometheus.relabel.{label}.receiver");
    let scrape = scrape_into(label, &exporter, &job(label), &receiver, draft);
    format!(
        include_str!("../templates/nginx.alloy.txt"),
        logs = logs,
        label = label,
        scrape = scrape,
        metrics = METRICS
    )
}

fn postgres(service: &Service, label: &str, draft: &mut Draft) -> String {
    let logs = tail(service, label, &log_receivers(draft));
    if !draft.is_on("metrics_enabled") {
        return logs;
    }
    let Some(port) = postgres_port(service) else {
        let message =
            format!("{} has no socket in {POSTGRES_SOCKETS}, so it gets no metrics", service.unit);
        draft.remarks.push(Diagnostic::warning(code::NOT_CONVERTED, message));
        return logs;
    };
    let why = "`apply` gives Alloy a role there with no password and only `pg_monitor`. Teardown drops it.";
    draft.add("postgres_ports", port, why);
    let user = draft.text("user").filter(|name| is_word(name, 31, "_-")).unwrap_or("alloy");
    let address = format!(
        "postgresql:///postgres?host={POSTGRES_SOCKETS}&port={port}&user={user}&sslmode=disable"
    );
    let exporter = format!(
        "prometheus.exporter.postgres \"{label}\" {{\ndata_source_names = [{}]\n}}\n",
        quote(&address)
    );
    let scrape =
        scrape(label, &format!("prometheus.exporter.postgres.{label}"), &job(label), draft);
    format!("{exporter}\n{scrape}\n{logs}")
}

/// The lock beside each socket starts with the id of its server's process.
fn postgres_port(service: &Service) -> Option<u16> {
    files::names(POSTGRES_SOCKETS).iter().find_map(|name| {
        let port = name.strip_prefix(".s.PGSQL.")?.strip_suffix(".lock")?.parse().ok()?;
        let lock = files::text(&format!("{POSTGRES_SOCKETS}/{name}"))?;
        (lock.lines().next()?.parse().ok() == service.pid).then_some(port)
    })
}

fn redis(service: &Service, label: &str, draft: &mut Draft) -> String {
    let logs = tail(service, label, &log_receivers(draft));
    if !draft.is_on("metrics_enabled") {
        return logs;
    }
    let all = sockets::listeners().unwrap_or_default();
    let own = sockets::of_service(&all, &systemd::show(&service.unit).unwrap_or_default());
    // A cluster's bus has a higher port than its clients.
    let first = own
        .iter()
        .map(|it| it.address)
        .min_by_key(|it| (it.port(), it.is_ipv6(), !it.ip().is_loopback()));
    let Some(mut address) = first else {
        let message = format!("{} listens on no TCP port, so it gets no metrics", service.unit);
        draft.remarks.push(Diagnostic::warning(code::NOT_CONVERTED, message));
        return logs;
    };
    if address.ip().is_unspecified() {
        address.set_ip(std::net::Ipv4Addr::LOCALHOST.into());
    }
    let mut body = format!("redis_addr = {}\n", quote(&address.to_string()));
    if let Some(password) = redis_setting(service, "requirepass") {
        let name = draft.add_secret("REDIS_PASSWORD", &password);
        body += &format!("redis_password = sys.env({})\n", quote(&name));
    }
    let scrape = scrape(label, &format!("prometheus.exporter.redis.{label}"), &job(label), draft);
    format!("prometheus.exporter.redis \"{label}\" {{\n{body}}}\n\n{scrape}\n{logs}")
}

fn redis_setting(service: &Service, name: &str) -> Option<String> {
    let in_file = || {
        let path: PathBuf = service.arguments.iter().find(|word| word.ends_with(".conf"))?.into();
        let bytes = Disk::enter(Some(&service.identity), |disk| disk.read(&path)).ok()?.ok()?;
        last_setting(&String::from_utf8_lossy(&bytes), name)
    };
    service.flag(name).map(String::from).or_else(in_file).filter(|it| !it.is_empty())
}

fn last_setting(config: &str, name: &str) -> Option<String> {
    config.lines().rev().find_map(|line| {
        let (key, value) = line.trim().split_once([' ', '\t'])?;
        let value = value.trim();
        if !key.eq_ignore_ascii_case(name) {
            None
        } else if value.starts_with(['"', '\'']) {
            words(value.char_indices(), 0).pop().map(|word| word.text)
        } else {
            Some(value.to_owned())
        }
    })
}

/// Containers' metrics would need rights close to root's, so only their logs are sent.
fn docker(_: &Service, label: &str, draft: &mut Draft) -> String {
    if !draft.is_on("logs_enabled") {
        return String::new();
    }
    let message = "reading containers' logs needs Docker's socket, which is as good as root";
    let help = "if you don't want that, remove docker.alloy, and its group from `key:extra_groups`";
    draft.remarks.push(Diagnostic::warning(code::SANDBOX_DENIES, message).help(help));
    format!(
        include_str!("../templates/docker.alloy.txt"),
        label = label,
        job = quote(&job(label)),
        logs = LOGS
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::discover::example;

    #[test]
    fn only_logs_are_tailed_and_never_all_of_var_log() {
        for (open, pattern) in [
            ("/var/log/nginx/access.log", Some("/var/log/nginx/*.log")),
            ("/var/log/redis.log", Some("/var/log/redis.log")),
            ("/var/log/nginx/access_log", Some("/var/log/nginx/access_log")),
            ("/var/lib/redis/appendonly.aof", None),
        ] {
            assert_eq!(log_pattern(open.as_ref()).as_deref(), pattern);
        }
    }

    #[test]
    fn the_last_password_of_redis_counts() {
        let config = "# requirepass a\r\nrequirepass b\r\n REQUIREPASS \"c d\"\r\n";
        assert_eq!(last_setting(config, "requirepass").as_deref(), Some("c d"));
        assert_eq!(last_setting("# requirepass a\n", "requirepass"), None);
    }

    #[test]
    fn the_file_for_docker_passes_lint_beside_the_preset() {
        let given = [("preset", "host"), ("instance_id", "a")]
            .map(|(key, it)| (key.to_owned(), it.to_owned()));
        let mut draft = Draft::new("/srv/a".as_ref(), &given).unwrap();
        let text = docker(&example("dockerd"), "docker", &mut draft);
        draft.add_file("docker", &text);

        let rendered = draft.render(&draft.check().unwrap()).unwrap();

        assert_eq!(rendered.config.findings, []);
        assert!(
            rendered.config.needs.files.iter().any(|it| it.what.path == "/var/run/docker.sock")
        );
    }
}
