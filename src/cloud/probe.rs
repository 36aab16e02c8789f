//! Asks Fleet Management whether it takes a host's credentials, and writes nothing.

use base64::Engine;

use crate::secret::Secret;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Accepted,
    /// Fleet answered, and will not let Alloy register. Holds the cause.
    Rejected(String),
    /// Fleet is down or out of reach, which stops Alloy's start as well. Holds the cause.
    Unavailable(String),
}

pub(super) fn basic_auth(username: &str, token: &Secret) -> Secret {
    let pair = format!("{username}:{}", token.expose());
    Secret::new(format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(pair)))
}

/// Registering would create a collector, so this lists those with an id that none has.
pub fn fleet(agent: &ureq::Agent, url: &str, username: &str, token: &Secret) -> Answer {
    let reply = agent
        .post(format!("{}/collector.v1.CollectorService/ListCollectors", url.trim_end_matches('/')))
        .header("Authorization", basic_auth(username, token).expose())
        .send_json(serde_json::json!({ "matchers": [r#"collector.ID="alloy-host-probe""#] }));
    match reply {
        Err(error) => Answer::Unavailable(error.to_string()),
        Ok(mut reply) => {
            let body = reply.body_mut().with_config().limit(1 << 16).read_to_string();
            interpret(reply.status().as_u16(), &body.unwrap_or_default())
        }
    }
}

/// The reply's own words are never passed on: they could echo the credentials.
fn interpret(status: u16, body: &str) -> Answer {
    let cause = match status {
        200 if body.trim_start().starts_with('{') => return Answer::Accepted,
        408 | 429 | 500.. => return Answer::Unavailable(format!("it answers HTTP {status}")),
        401 | 403 if body.contains("invalid scope") => "the token lacks `fleet-management:read`",
        401 | 403 if body.contains("invalid token") => "the token is wrong, expired or revoked",
        401 | 403 => "the instance id or the token is wrong",
        _ => "the URL is not that of a Fleet Management API",
    };
    Answer::Rejected(format!("{cause} (HTTP {status})"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_fleets_own_reply_is_an_acceptance() {
        assert_eq!(interpret(200, "{}"), Answer::Accepted);
        assert!(matches!(interpret(200, "<html>"), Answer::Rejected(_)));
        assert!(matches!(interpret(302, ""), Answer::Rejected(_)));
        assert!(matches!(interpret(503, "{}"), Answer::Unavailable(_)));
        let scope = interpret(401, "authentication error: invalid scope requested");
        assert!(
            matches!(scope, Answer::Rejected(cause) if cause.contains("fleet-management:read"))
        );
    }
}
