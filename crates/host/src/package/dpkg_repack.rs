//! Builds a .deb from the installed package, to go back to one that we did not install.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Context, Result};

use super::NAME;
use crate::command::{HOUR, MINUTE, command, run};
use crate::{files, tree};

const SCRIPTS: [&str; 6] = ["preinst", "postinst", "prerm", "postrm", "md5sums", "triggers"];

type Original<'a> = &'a dyn Fn(&str) -> Option<String>;

/// `control` is what `dpkg-query --status` prints.
pub fn repack(control: &str, output: &str, original: Original) -> Result<()> {
    let (stage, partial) = (format!("{output}.tree"), format!("{output}.part"));
    tree::remove(&stage, true)?;
    let built = lay_out(control, &stage, original).and_then(|()| {
        let build =
            ["--root-owner-group", "--nocheck", "-Zgzip", "-z1", "--build", &stage, &partial];
        run(&mut command("dpkg-deb", build), HOUR)?;
        File::open(&partial)?.sync_all()?;
        Ok(fs::rename(&partial, output)?)
    });
    tree::remove(&stage, true)?;
    built.context("can't save the installed package")
}

fn make_directory(path: &str) -> std::io::Result<()> {
    fs::create_dir_all(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

fn lay_out(control: &str, stage: &str, original: Original) -> Result<()> {
    make_directory(stage)?;
    make_directory(&format!("{stage}/DEBIAN"))?;
    let listed = run(&mut command("dpkg-query", ["--listfiles", NAME]), MINUTE)?;
    let paths: Vec<_> =
        listed.lines().filter(|line| line.starts_with('/') && *line != "/.").collect();
    for path in &paths {
        let copy = format!("{stage}{path}");
        // Decide by the package's list, since /lib may be a link here and a directory in the package.
        let has_children =
            paths.iter().any(|other| other != path && Path::new(other).starts_with(path));
        match (original(path), files::if_present(fs::symlink_metadata(path))?) {
            (_, found) if has_children || found.as_ref().is_some_and(|found| found.is_dir()) => {
                make_directory(&copy)?
            }
            (Some(saved), _) => {
                fs::copy(saved, &copy)?;
                fs::set_permissions(&copy, fs::Permissions::from_mode(0o644))?;
            }
            (None, Some(found)) if found.is_symlink() => symlink(fs::read_link(path)?, &copy)?,
            (None, Some(found)) if fs::hard_link(path, &copy).is_err() => {
                fs::copy(path, &copy)?;
                File::open(&copy)?.set_modified(found.modified()?)?;
            }
            (None, _) => {}
        }
    }
    for script in SCRIPTS {
        let installed = format!("/var/lib/dpkg/info/{NAME}.{script}");
        files::if_present(fs::copy(installed, format!("{stage}/DEBIAN/{script}")))?;
    }
    let conffiles =
        conffiles(control).filter(|(path, _)| Path::new(&format!("{stage}{path}")).exists());
    let conffiles: String = conffiles.map(|(path, _)| format!("{path}\n")).collect();
    fs::write(format!("{stage}/DEBIAN/conffiles"), conffiles)?;
    Ok(fs::write(format!("{stage}/DEBIAN/control"), shipped_fields(control))?)
}

/// The package's conffiles, each with the MD5 of its stock content.
pub fn conffiles(control: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = control.lines().skip_while(|line| !line.starts_with("Conffiles:")).skip(1);
    lines.map_while(|line| line.strip_prefix(' ')).filter_map(|line| {
        let mut words = line.split(' ');
        words.next().zip(words.next())
    })
}

/// The control file without the fields that dpkg adds to an installed package.
fn shipped_fields(control: &str) -> String {
    let mut keep = true;
    let lines = control.lines().filter(|line| {
        if !line.starts_with(' ') {
            keep = !["Status:", "Conffiles:", "Config-Version:", "Triggers-"]
                .iter()
                .any(|own| line.starts_with(own));
        }
        keep
    });
    lines.map(|line| format!("{line}\n")).collect()
}
