//! The digests of Alloy's packages: those that a spec gives, and those that are built in.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Invalid, Sha256, Value};

const PINS: &str = include_str!("../pins.txt");
const ARCHITECTURES: [&str; 2] = ["amd64", "arm64"];
const KINDS: [&str; 4] = ["amd64.deb", "amd64.rpm", "arm64.deb", "arm64.rpm"];

/// By architecture or by kind of package. A bare digest serves for all.
#[derive(Clone, Debug, Serialize)]
pub struct Digests(BTreeMap<String, Sha256>);

/// Each digest, with the name of its file.
fn pins() -> impl Iterator<Item = (&'static str, &'static str)> {
    PINS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once("  "))
}

impl Digests {
    /// The digest of each kind of package of this version, where there is one.
    pub fn of_version(&self, version: &str) -> BTreeMap<String, String> {
        let digest = |kind: &str| {
            let given = self.0.get(kind).or_else(|| self.0.get(kind.split_once('.')?.0));
            // The default is a built-in pin, and says nothing of another version or format.
            let own = given.map(|it| &**it).filter(|it| pins().all(|(pin, _)| pin != *it));
            let file = format!("alloy-{version}-1.{kind}");
            own.or_else(|| pins().find(|(_, name)| *name == file).map(|(pin, _)| pin))
        };
        KINDS.into_iter().filter_map(|kind| Some((kind.into(), digest(kind)?.into()))).collect()
    }
}

impl Value for Digests {
    fn parse(json: &Json) -> Result<Self, Invalid> {
        let Some(table) = json.as_object() else {
            let digest = Sha256::parse(json)?;
            return Ok(Self(ARCHITECTURES.map(|arch| (arch.into(), digest.clone())).into()));
        };
        let mut digests = BTreeMap::new();
        for (name, digest) in table {
            if !ARCHITECTURES.contains(&name.as_str()) && !KINDS.contains(&name.as_str()) {
                let help = "name amd64 and arm64, or in quotes amd64.deb, amd64.rpm and the like";
                return Err(Invalid::new("with an unknown architecture", help));
            }
            digests.extend(Option::<Sha256>::parse(digest)?.map(|it| (name.clone(), it)));
        }
        Ok(Self(digests))
    }

    fn schema() -> Json {
        let names = ARCHITECTURES.iter().chain(&KINDS);
        let properties: BTreeMap<_, _> = names.map(|it| (it, json!({"type": "string"}))).collect();
        json!({"type": "object", "properties": properties})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digest(given: &Json, version: &str, kind: &str) -> Option<String> {
        Digests::parse(given).unwrap().of_version(version).remove(kind).map(|it| it[..4].into())
    }

    #[test]
    fn the_default_gives_way_to_the_pin_of_the_file() {
        let default = |key| &crate::spec::keys::find(key).unwrap().default;
        let pinned = Digests::parse(default("sha256")).unwrap();
        let pinned = pinned.of_version(default("version").as_str().unwrap());
        for arch in ARCHITECTURES {
            assert_eq!(pinned[&format!("{arch}.deb")], default("sha256")[arch]);
        }
        let of = |version, kind| digest(default("sha256"), version, kind);
        assert_eq!(of("1.19.2", "amd64.rpm").as_deref(), Some("daac"));
        assert_eq!(of("1.18.1", "amd64.deb").as_deref(), Some("7d7b"));
        assert_eq!(of("1.19.77", "amd64.deb"), None);
    }

    #[test]
    fn a_given_digest_beats_a_pin_and_a_kind_beats_an_architecture() {
        let given = json!({"amd64": "a".repeat(64), "amd64.rpm": "b".repeat(64)});
        let found = KINDS.map(|kind| digest(&given, "1.19.2", kind).unwrap_or_default());
        assert_eq!(found, ["aaaa", "bbbb", "04dc", ""]);
    }

    #[test]
    fn every_pin_is_a_digest_of_one_file() {
        let names: BTreeMap<_, _> = pins().map(|(pin, name)| (name, pin)).collect();
        assert_eq!(names.len(), PINS.lines().filter(|line| !line.starts_with('#')).count());
        assert!(names.values().all(|pin| Sha256::parse(&json!(pin)).is_ok()));
    }
}
