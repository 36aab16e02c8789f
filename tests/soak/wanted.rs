//! The specs that the soak moves between.

use std::collections::BTreeSet;

use fastrand::Rng;
use test_support::{Backend, Package};

pub const READ_FILE: &str = "/etc/soak.txt";

#[derive(Clone, Copy, Debug, Default)]
pub struct Wanted {
    pub extra: Extra,
    pub fleet: bool,
    /// A reload is enough for these two.
    pub scrapes_often: bool,
    pub moves_port: bool,
    /// This is in the unit.
    pub limits_memory: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extra {
    #[default]
    None,
    /// Alloy panics when a reload removes it.
    Statsd,
    /// Renamed, it finds its own port taken.
    Api(char),
    /// Without its file, Alloy goes on, but can't start.
    File,
    Syslog(u16),
    Unparsable,
}

const GOOD_EXTRAS: [Extra; 7] = [
    Extra::None,
    Extra::Statsd,
    Extra::Api('a'),
    Extra::Api('b'),
    Extra::File,
    Extra::Syslog(5514),
    Extra::Syslog(514),
];

/// The backend holds that port.
pub const BAD_EXTRAS: [Extra; 2] = [Extra::Syslog(Backend::EXPOSED_PORTS[0]), Extra::Unparsable];

impl Wanted {
    pub fn with_other_setting(mut self, random: &mut Rng) -> Self {
        let Self { fleet, scrapes_often, moves_port, limits_memory, .. } = &mut self;
        *random.choice([fleet, scrapes_often, moves_port, limits_memory]).unwrap() ^= true;
        self
    }

    pub fn with_other_extra(self, random: &mut Rng) -> Self {
        let others: Vec<_> = GOOD_EXTRAS.into_iter().filter(|it| *it != self.extra).collect();
        Self { extra: random.choice(others).unwrap(), ..self }
    }

    pub fn ports(self) -> BTreeSet<u16> {
        let extra = match self.extra {
            Extra::Statsd => vec![9125],
            Extra::Api(_) => vec![3500, 3501],
            Extra::Syslog(port) => vec![port],
            Extra::None | Extra::File | Extra::Unparsable => vec![],
        };
        [12345, 4317, self.http_port()].into_iter().chain(extra).collect()
    }

    pub fn http_port(self) -> u16 {
        if self.moves_port { 14318 } else { 4318 }
    }

    pub fn spec(self) -> String {
        let mut spec = format!(
            "enabled = true\nregion = 'US'\nmetrics_port = 19102\nscrape_interval = '1s'\n\
             host_metrics_enabled = false\nself_metrics_set = 'minimal'\nsettle_time = '1s'\n\
             stop_timeout_sec = 10\ntrace_sampling_ratio = 1\n\
             host_scrape_interval = '{}s'\notlp_http_port = {}\nextra_config = '''\n{}'''\n",
            if self.scrapes_often { 15 } else { 30 },
            self.http_port(),
            self.extra.text(),
        );
        if self.limits_memory {
            spec += "memory_max = '2G'\n";
        }
        if self.fleet {
            spec += "fleet_url = 'https://fleet.test:9446'\nfleet_username = '333333'\n";
        }
        spec + &Package::pinned().spec()
    }
}

impl Extra {
    fn text(self) -> String {
        let server = |protocol, port| {
            format!("{protocol} {{\nlisten_address = \"127.0.0.1\"\nlisten_port = {port}\n}}")
        };
        match self {
            Self::None => String::new(),
            Self::Statsd => "prometheus.exporter.statsd \"app\" {\n\
                             listen_udp = \"127.0.0.1:9125\"\nlisten_tcp = \"127.0.0.1:9125\"\n}\n"
                .into(),
            Self::Api(label) => format!(
                "loki.source.api \"{label}\" {{\n{}\n{}\nforward_to = [{LOGS}]\n}}\n",
                server("http", 3500),
                server("grpc", 3501),
            ),
            Self::File => format!(
                "local.file \"note\" {{\nfilename = \"{READ_FILE}\"\n\
                 detector = \"poll\"\npoll_frequency = \"1s\"\n}}\n"
            ),
            Self::Syslog(port) => format!(
                "loki.source.syslog \"in\" {{\nlistener {{\naddress = \"127.0.0.1:{port}\"\n}}\n\
                 forward_to = [{LOGS}]\n}}\n"
            ),
            Self::Unparsable => "local.file \"open\" {\n".into(),
        }
    }
}

const LOGS: &str = "loki.write.cloud.receiver";
