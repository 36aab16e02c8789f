//! A monitoring role in a PostgreSQL server of this host, through `psql` and the local socket.

use std::os::unix::process::CommandExt;

use anyhow::{Context, Result};

use crate::accounts;
use crate::command::{MINUTE, command, run};

const SUPERUSER: &str = "postgres";

/// `None` if the server can't be asked.
pub fn has_role(port: u16, name: &str) -> Option<bool> {
    let name = name.replace('\'', "''");
    let rows = psql(port, &format!("SELECT 1 FROM pg_roles WHERE rolname = '{name}'")).ok()?;
    Some(!rows.trim().is_empty())
}

/// The role has no password, so only the account of the same name can use it, through the socket.
pub fn set_role(port: u16, name: &str, is_wanted: bool) -> Result<()> {
    if has_role(port, name) == Some(is_wanted) {
        return Ok(());
    }
    let name = name.replace('"', "\"\"");
    let statement = if is_wanted {
        format!("CREATE ROLE \"{name}\" LOGIN IN ROLE pg_monitor")
    } else {
        format!("DROP ROLE IF EXISTS \"{name}\"")
    };
    psql(port, &statement).map(drop)
}

fn psql(port: u16, statement: &str) -> Result<String> {
    let account = accounts::user(SUPERUSER)?.context("there is no user postgres")?;
    let options = ["--no-psqlrc", "--no-password", "--tuples-only", "--dbname=postgres"];
    let mut psql = command("psql", options);
    psql.arg(format!("--port={port}")).args(["--command", statement]);
    psql.env("PGCONNECT_TIMEOUT", "5");
    run(psql.uid(accounts::uid(SUPERUSER)?).gid(accounts::gid(&account.group)?), MINUTE)
}
