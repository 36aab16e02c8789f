//! The user and the groups that a program is run with, when root runs it for Alloy's service.

use std::ffi::OsStr;
use std::process::Command;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
    /// The service has a capability to read any file.
    pub reads_any_file: bool,
}

/// A command that runs as `account`, or else as this user.
pub fn command_as(account: Option<&Account>, program: impl AsRef<OsStr>) -> Command {
    let Some(account) = account else { return Command::new(program) };
    #[cfg(unix)]
    if account.groups.is_empty() && !account.reads_any_file {
        use std::os::unix::process::CommandExt;

        let mut command = Command::new(program);
        command.uid(account.uid).gid(account.gid);
        return command;
    }
    // The standard library can't give a child further groups, and util-linux can.
    let groups: Vec<_> = account.groups.iter().chain([&account.gid]).map(u32::to_string).collect();
    let mut command = Command::new("/usr/bin/setpriv");
    command.args([
        format!("--reuid={}", account.uid),
        format!("--regid={}", account.gid),
        format!("--groups={}", groups.join(",")),
    ]);
    if account.reads_any_file && account.uid != 0 {
        command.args(["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]);
    }
    command.args(["--no-new-privs", "--"]).arg(program);
    command
}
