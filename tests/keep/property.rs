//! Over any run of applies, `--set`, edits and teardowns: what the operator wrote can be found on
//! the host, unless they removed it themselves, and no more users can read it than before.
//!
//! `KEEP_STEPS` and `KEEP_SEED` make it long, or another.

use std::collections::{BTreeMap, BTreeSet};

use test_support::SECRET_FILE;

use crate::*;

/// Besides root. `ops` stands for every other user.
const USERS: [&str; 2] = ["ops", "alloy"];

#[derive(Clone, Copy, Debug)]
enum Step {
    Apply,
    ApplyWithSecrets,
    ApplyStored,
    SetSecret,
    SetFile,
    SetVariable,
    RemoveSecret,
    EditOurFile,
    EditSecretFile,
    AddFile,
    AddState,
    Teardown,
}

const STEPS: [Step; 12] = {
    use Step::*;
    [
        Apply,
        ApplyWithSecrets,
        ApplyStored,
        SetSecret,
        SetFile,
        SetVariable,
        RemoveSecret,
        EditOurFile,
        EditSecretFile,
        AddFile,
        AddState,
        Teardown,
    ]
};

/// One word that the operator wrote. No two are alike.
struct Word {
    readers: BTreeSet<String>,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// They wrote it on the host.
    Host,
    /// A secret that they gave us. It goes with a teardown, or when they remove it by name.
    Secret,
    /// A part of the stored spec. A spec in a file takes its place.
    Spec,
}

struct Scene {
    host: TestHost,
    random: fastrand::Rng,
    words: BTreeMap<String, Word>,
    written: usize,
    applied: usize,
}

#[test]
#[ignore = "needs root and Alloy: run scripts/test"]
fn what_the_operator_wrote_stays_and_stays_as_private() {
    let number = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (length, seed) = (number("KEEP_STEPS", 24), number("KEEP_SEED", 1));
    let random = fastrand::Rng::with_seed(seed);
    let mut scene = Scene { host: fresh(), random, words: BTreeMap::new(), written: 0, applied: 0 };
    let mut due = Vec::new();
    for index in 0..length {
        if due.is_empty() {
            due = STEPS.to_vec();
            scene.random.shuffle(&mut due);
        }
        // Most steps need something installed.
        if !scene.host.exists(UNIT) {
            scene.take(Step::ApplyWithSecrets);
        }
        let step = due.pop().unwrap();
        scene.take(step);
        scene.check(&format!("seed {seed}, step {index}: {step:?}"));
    }
    scene.take(Step::Teardown);
    scene.check(&format!("seed {seed}, the last teardown"));
    println!("{} words written, {} runs that were not refused", scene.written, scene.applied);
    assert!(scene.applied as u64 >= length / 3 && scene.host.exists(SAVED));
}

impl Scene {
    fn take(&mut self, step: Step) {
        self.written += 1;
        let word = format!("kept{:05}word", self.written);
        let name = word.to_uppercase();
        match step {
            Step::Apply => self.apply_file(""),
            Step::ApplyWithSecrets => {
                let overwrite = self.random.bool() || !self.host.exists(UNIT);
                self.apply_file(&format!(
                    "secret_env.BASE = 'base'\noverwrite_host_file = {overwrite}"
                ));
            }
            Step::ApplyStored => drop(self.run(set(&self.host, &[]))),
            Step::SetSecret => self.give(&format!("secret_env.{name}"), word, Place::Secret, &[]),
            Step::SetVariable => {
                self.give(&format!("environment.{name}_PASSWORD"), word, Place::Spec, &[]);
            }
            Step::SetFile => {
                let key = format!("config_files.{}.txt", self.written);
                self.give(&key, word, Place::Spec, &["alloy"]);
            }
            Step::RemoveSecret => {
                let file = self.host.try_run(&format!("cat {SECRET_FILE}")).stdout;
                let Some(word) = self.words.keys().find(|it| file.contains(*it)).cloned() else {
                    return;
                };
                let removal = format!("secret_env-={}", word.to_uppercase());
                if self.run(set(&self.host, &[&removal])) {
                    self.words.remove(&word);
                }
            }
            Step::EditOurFile => {
                let paths = [CONFIG, UNIT, "/etc/default/alloy", "/etc/alloy-host.env"];
                let paths = paths.into_iter().filter(|path| self.host.exists(path));
                let Some(path) = self.random.choice(Vec::from_iter(paths)) else { return };
                let comment = if path == CONFIG { "//" } else { "#" };
                self.write(&format!("echo '{comment} {word}' >>{path}"), word);
            }
            Step::EditSecretFile => {
                self.write(&format!("umask 77; echo {name}={word} >>{SECRET_FILE}"), word);
            }
            Step::AddFile => {
                let suffix = self.random.choice(["txt", "txt", "alloy"]).unwrap();
                let mode = self.random.choice(["750", "755"]).unwrap();
                let path = format!("/etc/alloy/added{}.{suffix}", self.written);
                let close = if mode == "750" { "chmod 750 /etc/alloy;" } else { "" };
                self.write(&format!("mkdir -p /etc/alloy; {close} echo '// {word}' >{path}"), word);
            }
            Step::AddState => {
                let places = ["/var/lib/alloy", "/var/lib/alloy/textfile", "/var/lib/alloy/data"];
                let directory = self.random.choice(places).unwrap();
                let path = format!("{directory}/{}.mmdb", self.written);
                let owner = self.random.choice(["root", "alloy"]).unwrap();
                self.write(
                    &format!("mkdir -p {directory}; echo {word} >{path}; chown {owner} {path}"),
                    word,
                );
            }
            Step::Teardown => {
                self.host.apply(OFF).ok();
                self.words.retain(|_, word| word.place == Place::Host);
            }
        }
    }

    /// As a role runs it: always with `adopt`.
    fn apply_file(&mut self, more: &str) {
        let report = self.host.apply(&own(&format!("adopt = true\n{more}")));
        if self.run(report) {
            self.words.retain(|_, word| word.place != Place::Spec);
        }
    }

    /// Whether it went through. The operator answers a refusal of a stray file by renaming that.
    fn run(&mut self, report: Report) -> bool {
        let expected = ["foreign-install", "secret-overwrite"];
        assert!(report.codes().iter().all(|code| expected.contains(code)), "{report:?}");
        if report.codes().contains(&"foreign-install") {
            self.host.run("cd /etc/alloy; for file in added*.alloy; do mv $file $file.off; done");
        }
        self.applied += usize::from(report.exit == 0);
        report.exit == 0
    }

    fn give(&mut self, key: &str, word: String, place: Place, readers: &[&str]) {
        if self.run(set(&self.host, &[&format!("{key}={word}")])) {
            let readers = readers.iter().map(ToString::to_string).collect();
            self.words.insert(word, Word { readers, place });
        }
    }

    fn write(&mut self, script: &str, word: String) {
        self.host.run(script);
        let mut readers = self.readers().remove(&word).unwrap();
        readers.remove("root");
        self.words.insert(word, Word { readers, place: Place::Host });
    }

    /// Each word that is on the host, with the users who can find it.
    fn readers(&self) -> BTreeMap<String, BTreeSet<String>> {
        let search = "grep -rIohs 'kept[0-9]*word' /etc/alloy* /etc/default /etc/grafana-alloy* \
                      /etc/systemd/system /var/lib/alloy*";
        let script = format!(
            "for user in root {}; do runuser -u $user -- {search} | sed \"s/$/ $user/\"; done",
            USERS.join(" ")
        );
        let mut readers = BTreeMap::<_, BTreeSet<_>>::new();
        for (word, user) in self.host.run(&script).lines().filter_map(|line| line.split_once(' ')) {
            readers.entry(word.to_owned()).or_default().insert(user.to_owned());
        }
        readers
    }

    fn check(&self, when: &str) {
        let mut found = self.readers();
        for (word, Word { readers, .. }) in &self.words {
            let Some(mut now) = found.remove(word) else { panic!("{when}: {word} is gone") };
            now.remove("root");
            assert!(
                now.is_subset(readers),
                "{when}: {now:?} can read {word}, not only {readers:?}"
            );
        }
    }
}
