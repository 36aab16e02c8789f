//! The commands that describe the program itself: `schema`, `completions` and `man`.

use alloy_host_diagnostic::report::Report;
use clap::CommandFactory;
use clap_mangen::Man;

use super::Cli;

fn file(bytes: &[u8]) -> Report {
    let text = String::from_utf8_lossy(bytes);
    Report::default().detail("content", &text).text(text).raw()
}

pub fn schema() -> Report {
    let schema = alloy_host_preset::spec::schema::schema();
    Report::default().text(format!("{schema:#}\n")).detail("schema", schema).raw()
}

pub fn completions(shell: clap_complete::Shell) -> Report {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "alloy-host", &mut script);
    file(&script)
}

/// Every command and subcommand that is for people, each with its full name.
pub(super) fn commands() -> Vec<clap::Command> {
    fn add(command: &clap::Command, all: &mut Vec<clap::Command>) {
        let is_shown = |it: &&clap::Command| it.get_name() != "help" && !it.is_hide_set();
        for subcommand in command.get_subcommands().filter(is_shown) {
            all.push(subcommand.clone());
            add(subcommand, all);
        }
    }
    let (mut root, mut all) = (Cli::command(), Vec::new());
    root.build();
    add(&root, &mut all);
    all
}

/// One page for all commands.
pub fn man() -> Report {
    let mut page = Vec::new();
    let mut write = || {
        let root = Man::new(Cli::command());
        root.render_title(&mut page)?;
        root.render_name_section(&mut page)?;
        root.render_synopsis_section(&mut page)?;
        root.render_options_section(&mut page)?;
        page.extend(b".SH COMMANDS\n");
        for mut command in commands() {
            let help = command.render_long_help().to_string().replace('\\', "\\e");
            let lines: String = help.lines().map(|line| format!("\\&{line}\n")).collect();
            let name = command.get_bin_name().unwrap_or_default();
            page.extend(format!(".SS {name}\n.nf\n{lines}.fi\n").bytes());
        }
        page.extend(format!(".SH EXIT STATUS\n.nf\n{}\n.fi\n", super::EXIT_CODES).bytes());
        std::io::Result::Ok(())
    };
    // Writing to memory can't fail.
    let _ = write();
    file(&page)
}
