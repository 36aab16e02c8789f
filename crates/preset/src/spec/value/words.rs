//! Names, labels, digests, patterns and other text.

use alloy_host_desired::names::{is_account, is_word};
use alloy_host_diagnostic::secret::Secret;
use alloy_host_diagnostic::text::nearest;
use alloy_host_model::strings::re2;
use serde::Serialize;
use serde_json::Value as Json;

use super::{Invalid, Value, text_type};

fn require(valid: bool, text: String, kind: &str, form: &str) -> Result<String, Invalid> {
    if valid { Ok(text) } else { Err(Invalid::expected(kind, form)) }
}

text_type!(Label, |text| {
    require(is_word(&text, 63, "._/-"), text, "a label", "1 to 63 of A-Z a-z 0-9 . _ / -")
});

text_type!(
    /// The user of a Grafana Cloud endpoint.
    Id,
    |text| require(is_word(&text, 64, "._-"), text, "an id", "1 to 64 of A-Z a-z 0-9 . _ -")
);

text_type!(
    /// The name of a user or a group.
    Account,
    |name| {
        if name == "root" || name == "0" {
            return Err(Invalid::new("but Alloy must not run as root", "use alloy"));
        }
        require(is_account(&name), name, "an account's name", "1 to 31 of A-Z a-z 0-9 _ -, a letter first")
    }
);

text_type!(Version, |version| {
    let (numbers, suffix) = version.split_once('-').unwrap_or((&version, "0"));
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let valid = numbers.split('.').count() == 3
        && numbers.split('.').all(is_number)
        && is_word(suffix, 32, ".");
    require(valid, version, "a version", "three numbers with no `v`, such as \"1.19.2\"")
});

text_type!(Sha256, |digest| {
    let valid = digest.len() == 64 && digest.bytes().all(|byte| byte.is_ascii_hexdigit());
    require(valid, digest.to_ascii_lowercase(), "a sha256", "64 hexadecimal digits, in quotes")
});

text_type!(
    /// A regular expression in Go's dialect. It may be empty.
    Pattern,
    |pattern| match re2::check(&pattern) {
        Ok(_) => Ok(pattern),
        Err(fault) => Err(Invalid::new(format!("which Go can't compile: {}", fault.message), fault.help)),
    }
);

text_type!(
    /// Alloy text that parses by itself, so it can't reach into what surrounds it.
    AlloyText,
    |text| {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let first = alloy_host_syntax::parse(&text).errors.first().map(|error| error.diagnostic(text.as_bytes()));
        match first {
            None => Ok(text),
            Some(error) => Err(Invalid::new(
                format!("whose line {} does not parse: {}", error.line.unwrap_or(1), error.message),
                error.help.unwrap_or_else(|| "check it with `alloy-host lint`".into()),
            )),
        }
    }
);

/// Those of Alloy's reference, and four more that its node_exporter has.
const COLLECTORS: &str = "arp bcache bonding boottime btrfs buddyinfo cgroups conntrack cpu cpufreq \
    devstat diskstats dmi drbd drm edac entropy ethtool exec fibrechannel filefd filesystem hwmon \
    infiniband interrupts ipvs ksmd lnstat loadavg logind mdadm meminfo meminfo_numa mountstats \
    netclass netdev netisr netstat network_route nfs nfsd ntp nvme os perf powersupplyclass pressure \
    processes qdisc rapl runit schedstat selinux slabinfo sockstat softirqs softnet stat supervisord \
    sysctl systemd tapestats tcpstat textfile thermal thermal_zone time timex udp_queues uname vmstat \
    watchdog wifi xfs zfs zoneinfo";

text_type!(Collector, |name| {
    if COLLECTORS.split(' ').any(|known| known == name) {
        return Ok(name);
    }
    let help = match nearest(&name, COLLECTORS.split(' ')) {
        Some(known) => format!("did you mean `{known}`?"),
        None => format!("the collectors are {}", COLLECTORS.replace(' ', ", ")),
    };
    let name = alloy_host_diagnostic::secret::mask_tokens(&name);
    Err(Invalid::new(format!("but Alloy has no collector `{name}`, and would not say so"), help))
});

/// The inventory's token.
#[derive(Clone, Debug)]
pub struct ApiToken(pub Secret);

/// Templates learn only that there is one.
impl Serialize for ApiToken {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bool(true)
    }
}

impl Value for ApiToken {
    const IS_SECRET: bool = true;

    fn parse(json: &Json) -> Result<Self, Invalid> {
        const PLACEHOLDERS: [&str; 6] =
            ["replace_me", "replaceme", "changeme", "example_token", "your_token", "xxxxx"];
        let help = "paste the access policy's token as Grafana Cloud shows it, in quotes";
        let token = json.as_str().ok_or_else(|| Invalid::new("which is not text", help))?;
        if token.len() > 8192 || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Invalid::new("with a blank or a character that no token has", help));
        }
        if PLACEHOLDERS.iter().any(|word| token.to_ascii_lowercase().contains(word)) {
            return Err(Invalid::new("which is a placeholder", help));
        }
        Ok(Self(Secret::new(token)))
    }
}
