//! How each of a preset's three sinks meets its backend. One row here gives a sink its keys.

use alloy_host_desired::spool::Sink;
use serde::Serialize;
use serde_json::json;

use super::connection::TOKEN;
use super::keys::{Key, Scope};
use super::reader::KeyReader;
use super::value::{Auth, PlainPath, SecretName, Tenant};

#[derive(Clone, Debug, Serialize)]
pub struct Backend {
    pub sink: Sink,
    pub auth: Auth,
    pub secret: SecretName,
    pub tenant: Option<Tenant>,
    pub ca_file: Option<PlainPath>,
    pub cert_file: Option<PlainPath>,
    pub key_file: Option<PlainPath>,
    pub allow_http: bool,
}

impl Backend {
    /// Each by the argument that takes it, which ends its key too.
    pub fn tls_files(&self) -> impl Iterator<Item = (&'static str, &PlainPath)> {
        let all = [
            ("ca_file", &self.ca_file),
            ("cert_file", &self.cert_file),
            ("key_file", &self.key_file),
        ];
        all.into_iter().filter_map(|(name, path)| Some((name, path.as_ref()?)))
    }
}

pub fn keys() -> Vec<Key> {
    let of = |sink: Sink| {
        let url = sink.url_key();
        let path = |name, about: String| Key::new::<PlainPath>(&sink.key(name), json!(""), &about);
        [
            Key::new::<Auth>(
                &sink.key("auth"),
                json!("basic"),
                &format!("How Alloy logs in at `{url}`."),
            ),
            Key::new::<SecretName>(
                &sink.key("secret"),
                json!(TOKEN),
                &format!(
                    "The password or token for `{url}`: a name in `secret_files`, else a key of the secret file."
                ),
            ),
            Key::new::<Tenant>(
                &sink.key("tenant"),
                json!(""),
                &format!("If set, the `X-Scope-OrgID` for `{url}`."),
            ),
            path(
                "ca_file",
                format!("If set, the only certificate authorities that are trusted for `{url}`."),
            ),
            path("cert_file", format!("If set, the client certificate for `{url}`.")),
            path("key_file", format!("The key of `{}`, root:root 0600.", sink.key("cert_file"))),
            Key::new::<bool>(
                &sink.key("allow_http"),
                json!(false),
                &format!("Let `{url}` be plain http."),
            ),
        ]
    };
    Sink::ALL.into_iter().flat_map(of).map(|key| key.scope(Scope::Host)).collect()
}

pub fn read(reader: &mut KeyReader) -> Option<[Backend; 3]> {
    let [prom, loki, otlp] = Sink::ALL.map(|sink| {
        Some(Backend {
            sink,
            auth: reader.get(&sink.key("auth"))?,
            secret: reader.get(&sink.key("secret"))?,
            tenant: reader.get(&sink.key("tenant"))?,
            ca_file: reader.get(&sink.key("ca_file"))?,
            cert_file: reader.get(&sink.key("cert_file"))?,
            key_file: reader.get(&sink.key("key_file"))?,
            allow_http: reader.get(&sink.key("allow_http"))?,
        })
    });
    Some([prom?, loki?, otlp?])
}
