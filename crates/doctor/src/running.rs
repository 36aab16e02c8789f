//! The links that every signal needs: the service, its variables and its components.

use alloy_host_backend::fault::span;
use alloy_host_delivery::crash;
use alloy_host_delivery::running::Running;
use alloy_host_delivery::settings::NO_VARIABLES;
use alloy_host_delivery::subject::Subject;
use alloy_host_diagnostic::Diagnostic;
use alloy_host_diagnostic::code::{SECRET_CHANGED, UNHEALTHY};
use alloy_host_diagnostic::doctor_code::ALLOY_DOWN;
use alloy_host_diagnostic::text::count;
use alloy_host_host::systemd::ALLOY;
use jiff::Timestamp;

use crate::link::{Link, State, see_log};

/// Says what the counts of the other links leave out.
pub fn counts_link(running: &Running) -> Link {
    let Some(start) = Running::started(&running.counters) else {
        return Link::new("counts", "Alloy", State::Unchecked, "it does not say when it started");
    };
    let age = span(Timestamp::now().duration_since(start).as_secs());
    let detail = format!("since {start}, {age} ago; what was lost before that start is unknown");
    Link::new("counts", "Alloy", State::Ok, detail)
}

/// Alloy's own message may quote a secret, so only a cause that we know is passed on.
pub fn trouble(running: &Running, id: &str) -> Option<Diagnostic> {
    let health = &running.components.get(id)?.health;
    let state = match health.state.as_str() {
        "unhealthy" => "is unhealthy",
        "exited" => "has exited",
        _ => return None,
    };
    let message = health.message.to_lowercase();
    let causes = [
        ("address already in use", "its port is taken", "`ss -ltnp` shows by whom; free it"),
        ("no such file", "a file is missing", "make the file, or fix its path"),
        ("permission denied", "it is denied access", "let Alloy's user read what it names"),
    ];
    Some(match causes.into_iter().find(|(words, ..)| message.contains(words)) {
        Some((_, cause, fix)) => Diagnostic::error(UNHEALTHY, format!("{id} {state}: {cause}"))
            .help(format!("{fix}, then restart Alloy")),
        None => Diagnostic::error(UNHEALTHY, format!("{id} {state}")).help(see_log(id)),
    })
}

/// `answer` is `None` where there is no address to ask.
pub fn service_link(subject: &Subject, answer: Option<&Result<Running, &'static str>>) -> Link {
    let name = if subject.unit.is_some() { ALLOY } else { "Alloy" };
    let down = |message: String, help: &str| {
        Link::found("service", name, Diagnostic::error(ALLOY_DOWN, message).help(help))
    };
    let unchecked = |detail: &str| Link::new("service", name, State::Unchecked, detail);
    let address = subject.admin.map(|address| address.to_string()).unwrap_or_default();
    match (answer, &subject.unit, subject.pid) {
        (_, Some(unit), None) => match unit.get("ActiveState") {
            "inactive" => down(format!("{ALLOY} is stopped"), "run `systemctl start alloy`"),
            state => {
                let what = if state == "failed" { "has failed" } else { "keeps exiting" };
                match crash::of_service(subject.command.flag("storage.path")) {
                    Some(cause) => {
                        down(format!("{ALLOY} {what}, as {}", cause.problem), &cause.help)
                    }
                    None => down(format!("{ALLOY} {what}"), WHY),
                }
            }
        },
        (Some(Ok(running)), unit, _) => {
            let version = running.counters.info("alloy_build_info", "version");
            let mut detail = format!("{} is ready at {address}", version.unwrap_or("it"));
            let restarts = unit.as_ref().and_then(|unit| unit.get("NRestarts").parse().ok());
            if let Some(restarts @ 1..) = restarts {
                detail += &format!(", after {} by systemd", count(restarts, "restart"));
            }
            Link::new("service", name, State::Ok, detail)
        }
        (Some(Err(what @ "wants TLS or a password")), ..) => {
            unchecked(&format!("the admin server at {address} {what}"))
        }
        (Some(Err(what)), _, pid) => {
            let help = if pid.is_some() { WHY } else { "start Alloy, or check `--admin`" };
            down(format!("the admin server at {address} {what}"), help)
        }
        (None, _, Some(_)) => unchecked("its admin address is not known: give `--admin`"),
        (None, None, None) => down(
            format!("no Alloy runs on this host, and there is no {ALLOY}"),
            "install it with `alloy-host apply`; for one in a container, give `--admin` and `--config`",
        ),
    }
}

const WHY: &str = "`journalctl -u alloy -n 50` says why; fix that, and restart it";

pub fn variables_link(subject: &Subject, is_given: bool) -> Link {
    if let Some(finding) = &subject.lost_line {
        return Link::found("variables", "Alloy", finding.clone());
    }
    let (state, detail) = match (&subject.changed_file, &subject.variables) {
        (Some(path), _) => {
            let message = format!("{path} has changed since Alloy started, and is not in force");
            let help = "run `alloy-host apply` or `systemctl restart alloy`; `--env-file` probes \
                        the new values first";
            let finding = Diagnostic::warning(SECRET_CHANGED, message).file(path).help(help);
            return Link::found("variables", "Alloy", finding);
        }
        (None, None) => (State::Unchecked, NO_VARIABLES),
        (None, Some(_)) if is_given => (State::Ok, "read from `--env-file`"),
        (None, Some(_)) if subject.pid.is_some() => (State::Ok, "read from the running process"),
        (None, Some(_)) => (State::Ok, "read from the unit's files"),
    };
    Link::new("variables", "Alloy", state, detail)
}
