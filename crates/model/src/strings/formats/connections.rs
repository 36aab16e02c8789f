//! The connection strings of databases.

use super::{Flaw, Verdict, unless, url};

/// `user:password@network(address)/database?options`
pub fn mysql_dsn(text: &str) -> Verdict {
    const HELP: &str = "write it as `user:password@(host:3306)/`";
    let Some((front, back)) = text.rsplit_once('/') else {
        return unless(text.is_empty(), "lacks the `/` before the database's name", HELP);
    };
    let server = front.rsplit('@').next().unwrap_or(front);
    let (network, address) = server.split_once('(').unwrap_or((server, ")"));
    unless(address.ends_with(')'), "lacks the `)` after the address", HELP)?;
    let has_address = address != ")" || matches!(network, "" | "tcp" | "unix");
    unless(has_address, "lacks the parentheses around the address", HELP)?;
    let database = back.split('?').next().unwrap_or(back);
    database.find('%').map_or(Ok(()), |at| url(&format!("/{}", database[at..].trim_end())))
}

pub fn postgres_url(text: &str) -> Verdict {
    url(text)?;
    let scheme = text.split_once(':').map(|(scheme, _)| scheme.to_ascii_lowercase());
    match scheme.as_deref() {
        Some("postgres" | "postgresql") => Ok(()),
        _ => Err(Flaw("starts the wrong way", "start it with \"postgres://\"")),
    }
}

pub fn sql_server_url(text: &str) -> Verdict {
    url(text)?;
    let is_ours = text.get(..10).is_some_and(|start| start.eq_ignore_ascii_case("sqlserver:"));
    unless(is_ours, "starts the wrong way", "start it with \"sqlserver://\"")
}

/// The drivers of SQL Server and Oracle take other forms too.
pub fn url_of_driver(text: &str) -> Verdict {
    let is_url = text.starts_with("sqlserver://") || text.starts_with("oracle://");
    if is_url { url(text) } else { Ok(()) }
}
