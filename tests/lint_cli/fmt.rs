//! `alloy-host fmt`, as a user runs it.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::PathBuf;

use serde_json::Value;

const ROUGH: &str = "a{\nb=1\n}";
const NEAT: &str = "a {\n\tb = 1\n}\n";

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, text) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), text).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The exit code, standard output and standard error.
    fn pipe(&self, arguments: &[&str], input: &str) -> (i32, String, String) {
        let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_alloy-host"));
        let output = command
            .current_dir(&self.0)
            .arg("fmt")
            .args(arguments)
            .write_stdin(input)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    fn json(&self, arguments: &[&str]) -> (i32, Value) {
        let (exit, output, _) = self.pipe(&[arguments, &["--format", "json"]].concat(), "");
        (exit, serde_json::from_str(&output).unwrap())
    }
}

#[test]
fn a_directory_is_walked_and_a_second_run_changes_nothing() {
    let others = [("notes.txt", ROUGH), ("vendor/c.alloy", ROUGH), (".gitignore", "vendor")];
    let folder =
        Folder::with(&[&[("a.alloy", ROUGH), ("deep/b.alloy", NEAT)], &others[..]].concat());
    let neat_inode = folder.path("deep/b.alloy").metadata().unwrap().ino();

    let (exit, report) = folder.json(&[]);

    assert_eq!(
        (exit, &report["changed"], &report["changes"][0]["target"]),
        (0, &true.into(), &"a.alloy".into())
    );
    assert_eq!(folder.read("a.alloy"), NEAT);
    assert!(others.iter().all(|(name, text)| folder.read(name) == *text));
    assert_eq!(folder.path("deep/b.alloy").metadata().unwrap().ino(), neat_inode);
    assert_eq!(folder.pipe(&[], "").1, "2 files already formatted\n");
}

#[test]
fn check_names_the_first_line_that_differs_and_changes_nothing() {
    let text = "a {\n  b = 1\n}\n";
    let folder = Folder::with(&[("a.alloy", text), ("b.alloy", NEAT)]);

    let (exit, report) = folder.json(&["--check", "."]);

    let found = &report["diagnostics"][0];
    assert_eq!((exit, &found["code"], &found["line"]), (1, &"unformatted".into(), &2.into()));
    assert_eq!(folder.read("a.alloy"), text);
    assert_eq!(folder.json(&["--check", "b.alloy"]).0, 0);
}

#[test]
fn standard_input_goes_to_standard_output_and_errors_do_not() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.pipe(&["-"], ROUGH), (0, NEAT.to_owned(), String::new()));
    assert_eq!(folder.pipe(&["--check", "-"], NEAT), (0, String::new(), String::new()));
    assert_eq!(folder.pipe(&["--check", "-"], ROUGH).0, 1);
    let (exit, output, errors) = folder.pipe(&["-"], "a = 1\npassword = 'hunter2-hunter2'\n");
    assert_eq!((exit, output.as_str()), (1, ""));
    assert!(errors.contains("<stdin>:2:12") && !errors.contains("hunter2"), "{errors}");
}

#[test]
fn one_bad_file_leaves_all_as_they_were() {
    let folder = Folder::with(&[("a.alloy", ROUGH), ("b.alloy", "a {"), ("c.alloy", ROUGH)]);
    fs::hard_link(folder.path("c.alloy"), folder.path("twin")).unwrap();
    for (other, expected, code) in
        [("b.alloy", 1, "syntax"), ("absent", 2, "unreadable"), ("c.alloy", 3, "unwritable")]
    {
        let (exit, report) = folder.json(&["a.alloy", other]);
        assert_eq!((exit, &report["diagnostics"][0]["code"]), (expected, &code.into()));
        assert_eq!((folder.read("a.alloy"), &report["changed"]), (ROUGH.to_owned(), &false.into()));
    }
    assert_eq!(folder.0.path().read_dir().unwrap().count(), 4, "a temporary file is left");
}

#[test]
fn a_rewrite_keeps_the_link_the_mode_and_the_owner() {
    let folder = Folder::with(&[("config", ROUGH)]);
    let path = folder.path("config");
    symlink("config", folder.path("link.alloy")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    // Only root can give a file away; for anyone else the owner is the same by itself.
    if path.metadata().unwrap().uid() == 0 {
        chown(&path, Some(1234), Some(5678)).unwrap();
    }
    let facts = || path.metadata().map(|facts| (facts.mode(), facts.uid(), facts.gid())).unwrap();
    let before = facts();

    assert_eq!(folder.json(&["link.alloy", "config"]).0, 0);

    assert_eq!((folder.read("config"), facts()), (NEAT.to_owned(), before));
    assert!(folder.path("link.alloy").is_symlink());
}

#[test]
fn a_rewrite_keeps_an_acl_and_gains_none() {
    use rustix::fs::{XattrFlags, getxattr, setxattr};

    // The kernel's form of `user::rw-,user:1234:r--,group::---,mask::r--,other::---`.
    let entries = [
        (1u16, 6u16, u32::MAX),
        (2, 4, 1234),
        (4, 0, u32::MAX),
        (16, 4, u32::MAX),
        (32, 0, u32::MAX),
    ];
    let mut acl = 2u32.to_le_bytes().to_vec();
    for (tag, leave, id) in entries {
        acl.extend([&tag.to_le_bytes()[..], &leave.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    let folder = Folder::with(&[("with.alloy", ROUGH), ("without.alloy", ROUGH)]);
    let set = |name, kind| setxattr(folder.path(name), kind, &acl, XattrFlags::empty()).unwrap();
    set("with.alloy", "system.posix_acl_access");
    set(".", "system.posix_acl_default");

    assert_eq!(folder.pipe(&[], "").0, 0);

    let acl_of = |name| {
        let mut value = [0; 64];
        let length = getxattr(folder.path(name), "system.posix_acl_access", &mut value).ok()?;
        Some(value[..length].to_vec())
    };
    assert_eq!((acl_of("with.alloy"), acl_of("without.alloy")), (Some(acl), None));
    assert_eq!(folder.read("with.alloy"), NEAT);
}
