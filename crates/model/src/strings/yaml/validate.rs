//! What the exporters check once their YAML is decoded.

use serde_yaml::Value;

use super::{Checked, entries, problem, regex, scalar, under};

const DNS_TYPES: &str = "A AAAA AFSDB AMTRELAY ANY APL ATMA AVC AXFR CAA CDNSKEY CDS CERT CNAME \
    CSYNC DHCID DLV DNAME DNSKEY DS EID EUI48 EUI64 GID GPOS HINFO HIP HTTPS IPSECKEY ISDN IXFR KEY \
    KX L32 L64 LOC LP MAILA MAILB MB MD MF MG MINFO MR MX NAPTR NID NIMLOC NINFO NS NSAP-PTR NSEC \
    NSEC3 NSEC3PARAM NULL NXNAME NXT None OPENPGPKEY OPT PTR PX RESINFO RKEY RP RRSIG RT Reserved \
    SIG SMIMEA SOA SPF SRV SSHFP SVCB TA TALINK TKEY TLSA TSIG TXT UID UINFO UNSPEC URI X25 ZONEMD";
const OBSERVERS: &str = "histogram summary";

/// Checks the fields of one Go struct.
pub(super) fn fields(id: &str, it: &Value) -> Checked {
    match id {
        "blackbox_exporter.HTTPProbe" => {
            at_most_one(it, &["body", "body_file"])?;
            let ways =
                ["basic_auth", "authorization", "oauth2", "bearer_token", "bearer_token_file"];
            at_most_one(it, &ways)
        }
        "blackbox_exporter.HeaderMatch" => needs(it, &["header", "regexp"]),
        "blackbox_exporter.DNSProbe" => {
            needs(it, &["query_name"])?;
            one_of(it, "query_class", "IN CS CH HS NONE ANY")?;
            one_of(it, "query_type", DNS_TYPES)
        }
        "blackbox_exporter.ICMPProbe" => between(it, "ttl", 0, 255),
        "common.Authorization" => at_most_one(it, &["credentials", "credentials_file"]),
        "common.BasicAuth" => {
            at_most_one(it, &["username", "username_file"])?;
            at_most_one(it, &["password", "password_file"])
        }
        "common.OAuth2" => needs(it, &["client_id", "token_url"]),
        "common.TLSConfig" => {
            one_of(it, "min_version", "TLS10 TLS11 TLS12 TLS13")?;
            one_of(it, "max_version", "TLS10 TLS11 TLS12 TLS13")
        }
        "snmp_exporter.Auth" => snmp_auth(it),
        "sql_exporter.CollectorConfig" => needs(it, &["metrics"]),
        "sql_exporter.MetricConfig" => {
            needs(it, &["metric_name", "type", "help"])?;
            at_most_one(it, &["query", "query_ref"])?;
            needs(it, if is_set(it, "query_ref") { &[] } else { &["query"] })?;
            needs(it, if is_set(it, "static_value") { &[] } else { &["values"] })?;
            match scalar(&it["type"]).to_ascii_lowercase().as_str() {
                "counter" | "gauge" => Ok(()),
                _ => one_of(it, "type", "counter gauge"),
            }
        }
        "sql_exporter.QueryConfig" => needs(it, &["query_name", "query"]),
        "statsd_exporter.MapperConfigDefaults" | "statsd_exporter.MetricMapping" => {
            one_of(it, "observer_type", OBSERVERS)?;
            one_of(it, "timer_type", OBSERVERS)?;
            one_of(it, "match_type", "glob regex")?;
            one_of(it, "action", "map drop")?;
            one_of(it, "match_metric_type", "counter gauge observer timer")
        }
        _ => Ok(()),
    }
}

fn snmp_auth(it: &Value) -> Checked {
    between(it, "version", 1, 3)?;
    if it["version"] != 3 {
        return Ok(());
    }
    needs(it, &["username"])?;
    one_of(it, "security_level", "noAuthNoPriv authNoPriv authPriv")?;
    if it["security_level"] == "authPriv" {
        needs(it, &["priv_password"])?;
        one_of(it, "priv_protocol", "DES AES AES192 AES192C AES256 AES256C")?;
    }
    if it["security_level"] == "authPriv" || it["security_level"] == "authNoPriv" {
        needs(it, &["password"])?;
        one_of(it, "auth_protocol", "MD5 SHA SHA224 SHA256 SHA384 SHA512")?;
    }
    Ok(())
}

/// A mapping is checked together with the document's defaults.
pub(super) fn statsd(document: &Value) -> Checked {
    let mut mappings = document["mappings"].as_sequence().into_iter().flatten();
    under("mappings", mappings.try_for_each(|it| statsd_mapping(it, &document["defaults"])))
}

fn statsd_mapping(it: &Value, defaults: &Value) -> Checked {
    let setting = |key| scalar(if is_set(it, key) { &it[key] } else { &defaults[key] });
    needs(it, &["name"])?;
    if !is_name_template(&scalar(&it["name"])) {
        let help = "use letters, digits and `_`, and `$1` for a part of the match";
        return under("name", problem("is no metric name", help));
    }
    for (label, _) in it["labels"].as_mapping().into_iter().flat_map(entries) {
        if label.len() < 2 || label.contains('$') || !is_name_template(&label) {
            let help = "use two or more letters, digits and `_`, with no digit first";
            return under("labels", under(&label, problem("is no label name", help)));
        }
    }
    let pattern = scalar(&it["match"]);
    if setting("match_type") == "regex" {
        under("match", regex(&pattern))?;
    } else if !is_glob(&pattern) {
        let help = "a `*` stands for one whole part between dots; else set `match_type: regex`";
        return under("match", problem("is no glob of statsd's", help));
    }
    let other = match setting("observer_type").as_str() {
        "histogram" => "summary_options",
        "summary" => "histogram_options",
        _ => return Ok(()),
    };
    match it[other] {
        Value::Null => Ok(()),
        _ => under(other, problem("does not go with this `observer_type`", "remove it")),
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn is_name_template(name: &str) -> bool {
    let is_reference = |piece: &str| {
        let digits = piece.strip_prefix('{').unwrap_or(piece);
        let rest = digits.trim_start_matches(|sign: char| sign.is_ascii_digit());
        rest.len() < digits.len() && rest.strip_prefix('}').unwrap_or(rest).bytes().all(is_word)
    };
    let mut pieces = name.split('$');
    !name.starts_with(|first: char| first.is_ascii_digit())
        && pieces.next().is_some_and(|piece| piece.bytes().all(is_word))
        && pieces.all(is_reference)
}

fn is_glob(pattern: &str) -> bool {
    let is_part = |part: &str| {
        part.bytes().next().is_some_and(is_word)
            && part.bytes().all(|byte| is_word(byte) || byte == b'-')
    };
    !pattern.starts_with(|first: char| first.is_ascii_digit())
        && pattern.split('.').all(|part| part == "*" || is_part(part))
}

fn is_set(it: &Value, key: &str) -> bool {
    let value = &it[key];
    !(value.is_null() || value == "" || value.as_sequence().is_some_and(Vec::is_empty))
}

fn needs(it: &Value, keys: &[&str]) -> Checked {
    match keys.iter().find(|key| !is_set(it, key)) {
        Some(key) => problem(format!("needs `{key}`"), "add it, and don't leave it empty"),
        None => Ok(()),
    }
}

fn at_most_one(it: &Value, keys: &[&str]) -> Checked {
    let mut set = keys.iter().filter(|key| is_set(it, key));
    match (set.next(), set.next()) {
        (Some(first), Some(second)) => {
            under(second, problem(format!("and `{first}` exclude each other"), "keep one of them"))
        }
        _ => Ok(()),
    }
}

fn one_of(it: &Value, key: &str, words: &str) -> Checked {
    let word = scalar(&it[key]);
    if word.is_empty() || words.split(' ').any(|known| known == word) {
        return Ok(());
    }
    let help = match words.split(' ').count() {
        ..10 => format!("it takes {}", words.replace(' ', ", ")),
        _ => "write its name in capitals, such as `A` or `MX`".to_owned(),
    };
    under(key, problem("has a value that it does not take", help))
}

fn between(it: &Value, key: &str, least: i64, most: i64) -> Checked {
    match it[key].as_i64() {
        Some(number) if !(least..=most).contains(&number) => {
            under(key, problem("is out of range", format!("write a number from {least} to {most}")))
        }
        _ => Ok(()),
    }
}
