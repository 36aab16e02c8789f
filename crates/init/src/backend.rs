//! Where data goes, if no old config says: from `--set`, the secret file, or the operator's answers.

use alloy_host_desired::spool::Sink;
use alloy_host_diagnostic::{Diagnostic, code};
use alloy_host_preset::spec::connection::{TOKEN, VARIABLES};
use serde_json::json;

use crate::draft::Draft;
use crate::secrets;

pub struct Question<'a> {
    pub prompt: &'a str,
    /// The answer must not be shown as it is typed.
    pub is_secret: bool,
}

/// An empty answer leaves the setting out.
pub type Ask<'a> = &'a dyn Fn(Question) -> String;

/// What is known of one sink by its keys and its variables in the secret file.
struct Names {
    switch: &'static str,
    url_variable: &'static str,
    user_variable: &'static str,
    prompt: &'static str,
}

fn names(sink: Sink) -> Names {
    let [prom_url, prom_user, otlp_url, otlp_user, loki_url, loki_user] = VARIABLES;
    let (switch, url_variable, user_variable, prompt) = match sink {
        Sink::Prom => ("metrics_enabled", prom_url, prom_user, "Remote-write URL for metrics"),
        Sink::Loki => ("logs_enabled", loki_url, loki_user, "Loki push URL for logs"),
        Sink::Otlp => ("otlp_enabled", otlp_url, otlp_user, "OTLP URL for traces"),
    };
    Names { switch, url_variable, user_variable, prompt }
}

/// Sets the preset's keys for those of these sinks that have a URL, and turns every other sink off.
pub fn choose(wanted: &[Sink], ask: Option<Ask>, draft: &mut Draft) -> Result<(), Diagnostic> {
    let file = secrets::on_host(draft);
    let is_set = |draft: &Draft, key: &str, variable: &str| {
        draft.text(key).is_some() || draft.has_variable(variable) || file.get(variable).is_some()
    };
    let has_url =
        |draft: &Draft, sink: Sink| is_set(draft, sink.url_key(), names(sink).url_variable);
    let has_user =
        |draft: &Draft, sink: Sink| is_set(draft, &sink.key("username"), names(sink).user_variable);
    if let Some(ask) = ask
        && !wanted.iter().any(|sink| has_url(draft, *sink))
    {
        wanted.iter().for_each(|sink| ask_for_sink(*sink, ask, draft));
    }
    let used: Vec<_> = wanted.iter().copied().filter(|sink| has_url(draft, *sink)).collect();
    if used.is_empty() {
        return Err(no_backend());
    }
    let has_users = used.iter().any(|sink| has_user(draft, *sink));
    let has_secret = |draft: &Draft| {
        is_set(draft, "api_token", TOKEN)
            || ["secret_files", "credentials_file"].iter().any(|key| draft.get(key).is_some())
            || used.iter().any(|sink| draft.get(&sink.key("secret")).is_some())
    };
    if let Some(ask) = ask
        && has_users
        && !has_secret(draft)
    {
        ask_for_token(ask, draft);
    }
    for sink in Sink::ALL {
        if !used.contains(&sink) {
            draft.set_default(names(sink).switch, false, "");
        } else if !has_users {
            let auth = if has_secret(draft) { "bearer" } else { "none" };
            draft.set_default(&sink.key("auth"), auth, "");
        }
    }
    Ok(())
}

fn no_backend() -> Diagnostic {
    let help = "run it on a terminal to be asked; or give `--set prom_url=URL`, `--set loki_url=URL` or \
                `--set otlp_endpoint=URL`, and for a login `--set prom_username=USER` and its like";
    Diagnostic::error(code::MISSING_KEY, "nothing says where this host's data should go").help(help)
}

fn ask_for_sink(sink: Sink, ask: Ask, draft: &mut Draft) {
    let url = ask(Question {
        prompt: &format!("{} (Enter for none)", names(sink).prompt),
        is_secret: false,
    });
    if url.is_empty() {
        return;
    }
    if url.starts_with("http://") {
        draft.set_default(&sink.key("allow_http"), true, "");
    }
    draft.set_default(sink.url_key(), url, "");
    let user = ask(Question {
        prompt: "  Its user or instance id (Enter for no login)",
        is_secret: false,
    });
    if user.is_empty() {
        draft.set_default(&sink.key("auth"), "none", "");
    } else {
        draft.set_default(&sink.key("username"), user, "");
    }
}

fn ask_for_token(ask: Ask, draft: &mut Draft) {
    let token = ask(Question { prompt: "Token or password (not shown)", is_secret: true });
    if !token.is_empty() {
        draft.add_variable(TOKEN, &token, true);
    }
}

/// An entry of `remote_write`, for a Prometheus config that has none.
pub fn remote_write(ask: Option<Ask>, draft: &mut Draft) -> Result<serde_yaml::Value, Diagnostic> {
    if let Some(ask) = ask
        && draft.text("prom_url").is_none()
    {
        ask_for_sink(Sink::Prom, ask, draft);
        if draft.text("prom_username").is_some() && draft.text("api_token").is_none() {
            ask_for_token(ask, draft);
        }
    }
    let no_url =
        || no_backend().help("add `remote_write` to the config, or give `--set prom_url=URL`");
    let mut endpoint = json!({"url": draft.text("prom_url").ok_or_else(no_url)?});
    let stored = draft.get("secret_env").and_then(|variables| variables.get(TOKEN)?.as_str());
    match (draft.text("prom_username"), draft.text("api_token").or(stored)) {
        (Some(user), Some(token)) => {
            endpoint["basic_auth"] = json!({"username": user, "password": token})
        }
        (None, Some(token)) => endpoint["authorization"] = json!({"credentials": token}),
        (Some(_), None) => {
            let error = Diagnostic::error(code::MISSING_KEY, "`key:prom_username` has no password");
            return Err(
                error.help("run it on a terminal to be asked, or give `--set api_token=TOKEN`")
            );
        }
        (None, None) => {}
    }
    if let Some(tenant) = draft.text("prom_tenant") {
        endpoint["headers"] = json!({"X-Scope-OrgID": tenant});
    }
    Ok(serde_yaml::to_value(endpoint).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn the_answers_make_a_valid_spec_and_only_the_token_is_hidden() {
        let given = [("preset", "host"), ("instance_id", "a"), ("secret_file", "/etc/absent.env")];
        let given = given.map(|(key, value)| (key.to_owned(), value.to_owned()));
        let mut draft = Draft::new("/srv/a".as_ref(), &given).unwrap();
        assert_eq!(choose(&Sink::ALL, None, &mut draft).unwrap_err().code, "missing-key");
        let answers = ["https://prom.test/push", "7", "http://loki.test/push", "", "", "word"];
        let hidden = RefCell::new(Vec::new());
        let ask = |question: Question| {
            hidden.borrow_mut().push(question.is_secret);
            answers[hidden.borrow().len() - 1].to_owned()
        };

        choose(&Sink::ALL, Some(&ask), &mut draft).unwrap();

        assert_eq!(*hidden.borrow(), [false, false, false, false, false, true]);
        let spec = draft.check().unwrap().spec;
        let logins = [Sink::Prom, Sink::Loki].map(|sink| spec.backend(sink).auth.as_str());
        assert_eq!((logins, spec.otlp_enabled), (["basic", "none"], false));
        assert_eq!(spec.secret_env.0[0].1.expose(), "word");
    }
}
