//! Sends each line to a real syslog, GELF or Docker source, and reads back what it makes of it.
//!
//! Such a source can't carry a line's number along, so a marker message follows each line. If the
//! source has `relabel_rules`, a second copy of it runs without them, to show the labels that they see.

use std::io::{self, Write};
use std::net::{TcpStream, UdpSocket};

use alloy_host_syntax::quote;

use super::docker::DockerApi;
use crate::Result;
use crate::alloy::{Alloy, Complaint};
use crate::item::{Item, Labels};
use crate::plan::{Plan, RealSource};
use crate::render::{LABEL_PREFIX, SOURCE_LABEL, Tap, component, label_set};

const MARKER: &str = "alloy-host-end-of-input";
const CONTAINER_ID: &str = "__meta_docker_container_id";
/// This much fits into a UDP socket's default buffer, with the markers.
const DATAGRAMS_AT_ONCE: usize = 50;
const DATAGRAM_BYTES_AT_ONCE: usize = 32 << 10;
const MAX_DATAGRAM: usize = 65_507;
const MAX_SENT_AGAIN: usize = 10;
const GELF_CHUNK: usize = 1400;

/// One entry that the source made of a line.
pub struct Entry {
    /// It has the labels that the source's rules see.
    pub item: Item,
    /// Its labels after those rules. `None` if the source has no rules, or dropped it for them.
    pub relabelled: Option<Labels>,
}

/// For one line: its entries, or else what Alloy logged about it, if that is known.
type Reading = Result<Vec<Entry>, Option<String>>;

pub struct MessageSource<'a> {
    pub alloy: &'a Alloy,
    pub plan: &'a Plan,
    pub source: &'a RealSource,
    /// These labels are set before the rules run, over any that the source gives.
    pub given: &'a Labels,
    /// Loads the pipeline together with these components.
    pub load: &'a dyn Fn(&str) -> Result<()>,
}

impl MessageSource<'_> {
    /// For each line: its entries, or why it has none.
    pub fn read(&self, lines: &[&str]) -> Result<Vec<Result<Vec<Entry>, String>>> {
        if !matches!(self.source, RealSource::Docker) {
            (self.load)(&self.components(0))?;
        }
        let (mut readings, mut rest) = (Vec::new(), lines);
        while !rest.is_empty() {
            let (batch, after) = rest.split_at(self.batch_length(rest));
            match self.read_with_markers(batch)? {
                Some(read) => readings.extend(read),
                None => {
                    for line in batch {
                        readings.extend(self.read_alone(line)?);
                    }
                }
            }
            rest = after;
        }
        // A line that is sent alone leaves no doubt which complaint is about it.
        let unexplained = readings.iter_mut().zip(lines).filter(|(it, _)| matches!(it, Err(None)));
        for (reading, line) in unexplained.take(MAX_SENT_AGAIN) {
            if let Some(Err(complaint)) = self.read_alone(line)?.pop() {
                *reading = Err(complaint);
            }
        }
        Ok(readings.into_iter().map(|it| it.map_err(|complaint| self.reason(complaint))).collect())
    }

    fn read_alone(&self, line: &str) -> Result<Vec<Reading>> {
        Ok(self.readings(self.send(&[line])?.map(|entries| vec![entries])))
    }

    fn reason(&self, complaint: Option<String>) -> String {
        let reason = complaint.unwrap_or_else(|| "it is empty, or can't be parsed".to_owned());
        match (self.source, self.plan.source.setting("syslog_format")) {
            (RealSource::Syslog { .. }, "") => format!("{reason}; `syslog_format` is rfc5424"),
            (RealSource::Syslog { .. }, format) => format!("{reason}; `syslog_format` is {format}"),
            _ => reason,
        }
    }

    fn is_udp(&self) -> bool {
        matches!(self.source, RealSource::Gelf { .. })
            || self.plan.source.setting("protocol") == "udp"
    }

    fn batch_length(&self, lines: &[&str]) -> usize {
        if !self.is_udp() {
            return lines.len();
        }
        let mut bytes = 0;
        let fitting = lines.iter().take(DATAGRAMS_AT_ONCE).take_while(|line| {
            bytes += line.len();
            bytes <= DATAGRAM_BYTES_AT_ONCE
        });
        fitting.count().max(1)
    }

    /// `None` if a marker was lost, as when a line made the source close the connection.
    fn read_with_markers(&self, lines: &[&str]) -> Result<Option<Vec<Reading>>> {
        let marker = match (self.source, self.plan.source.setting("syslog_format")) {
            (RealSource::Gelf { .. }, _) => {
                format!(r#"{{"version": "1.1", "host": "h", "short_message": "{MARKER}"}}"#)
            }
            (_, "rfc3164") => format!("<14>Jan  1 00:00:00 host tag: {MARKER}"),
            _ => format!("<14>1 - - - - - - {MARKER}"),
        };
        let messages: Vec<_> = lines.iter().flat_map(|line| [*line, &marker]).collect();
        let is_marker = |item: &Item| item.line.as_ref().is_some_and(|line| line.contains(MARKER));
        let outputs = self.send(&messages)?.map(|entries| {
            let mut groups: Vec<_> = entries.split(is_marker).map(<[Item]>::to_vec).collect();
            groups.pop();
            groups
        });
        if outputs[..self.copies()].iter().any(|groups| groups.len() != lines.len()) {
            self.alloy.recorder.take_complaints(Tap::SOURCE.node);
            return Ok(None);
        }
        Ok(Some(self.readings(outputs)))
    }

    /// Joins, for each line, what the source gave and what its copy without rules gave.
    fn readings(&self, [real, mut without_rules]: [Vec<Vec<Item>>; 2]) -> Vec<Reading> {
        without_rules.resize(real.len(), Vec::new());
        let entries = real.into_iter().zip(without_rules).map(|(real, without_rules)| {
            if !self.plan.source.has_rules {
                return real.into_iter().map(|item| Entry { item, relabelled: None }).collect();
            }
            let mut relabelled = real.into_iter().map(|item| item.labels);
            let entry = |mut item: Item| {
                let names = item.labels.into_iter().map(|(name, value)| {
                    (name.strip_prefix(LABEL_PREFIX).unwrap_or(&name).to_owned(), value)
                });
                item.labels = names.collect();
                Entry { item, relabelled: relabelled.next() }
            };
            without_rules.into_iter().map(entry).collect()
        });
        let entries: Vec<Vec<Entry>> = entries.collect();
        let mut complaints = self.alloy.recorder.take_complaints(Tap::SOURCE.node);
        complaints.retain(Complaint::is_problem);
        // They come in the order of the lines, but not each dropped line has one.
        let dropped = entries.iter().filter(|entries| entries.is_empty()).count();
        if complaints.len() != dropped && dropped != 1 {
            complaints.clear();
        }
        let mut reasons = complaints.iter().map(Complaint::message);
        let reading = |entries: Vec<Entry>| {
            if entries.is_empty() { Err(reasons.next()) } else { Ok(entries) }
        };
        entries.into_iter().map(reading).collect()
    }

    fn copies(&self) -> usize {
        if self.plan.source.has_rules { 2 } else { 1 }
    }

    /// Returns what the source gave, and what its copy without rules gave.
    fn send(&self, messages: &[&str]) -> Result<[Vec<Item>; 2]> {
        let failed =
            |error: io::Error| self.alloy.failed(&format!("did not take the sample ({error})"));
        if matches!(self.source, RealSource::Docker) {
            let api = DockerApi::start(messages).map_err(failed)?;
            (self.load)(&self.components(api.port))?;
            if !api.wait_for(self.copies(), self.alloy.timeout) {
                return Err(self.alloy.failed("did not read the container's log"));
            }
        } else {
            for port in &self.alloy.source_ports[..self.copies()] {
                let sent = if self.is_udp() {
                    self.send_udp(*port, messages)
                } else {
                    self.send_tcp(*port, messages)
                };
                sent.map_err(failed)?;
            }
        }
        self.alloy.settle()?;
        Ok([Tap::SOURCE, Tap::SOURCE_WITHOUT_RULES].map(|tap| self.alloy.recorder.take_items(tap)))
    }

    fn send_tcp(&self, port: u16, messages: &[&str]) -> io::Result<()> {
        let ends_with_null = matches!(self.source, RealSource::Syslog { ends_with_null: true, .. });
        let end = if ends_with_null { "\0" } else { "\n" };
        let mut stream = TcpStream::connect(("127.0.0.1", port))?;
        stream.set_write_timeout(Some(self.alloy.timeout))?;
        stream.set_read_timeout(Some(self.alloy.timeout))?;
        // The source closes a connection that it can't parse. The missing markers show that.
        let _ = stream.write_all((messages.join(end) + end).as_bytes());
        let _ = stream.shutdown(std::net::Shutdown::Write);
        let _ = io::copy(&mut stream, &mut io::sink());
        Ok(())
    }

    fn send_udp(&self, port: u16, messages: &[&str]) -> io::Result<()> {
        let socket = UdpSocket::bind("127.0.0.1:0")?;
        socket.connect(("127.0.0.1", port))?;
        for (id, message) in (0u64..).zip(messages).filter(|(_, message)| !message.is_empty()) {
            let bytes = message.as_bytes();
            if matches!(self.source, RealSource::Gelf { .. }) && bytes.len() > GELF_CHUNK {
                // A chunk has two magic bytes, the message's id, its own number and their count.
                let count = bytes.len().div_ceil(GELF_CHUNK).min(128) as u8;
                for (number, chunk) in (0..count).zip(bytes.chunks(GELF_CHUNK)) {
                    socket.send(
                        &[&[0x1e, 0x0f][..], &id.to_be_bytes(), &[number, count], chunk].concat(),
                    )?;
                }
            } else {
                socket.send(&bytes[..bytes.len().min(MAX_DATAGRAM)])?;
            }
        }
        Ok(())
    }

    /// The source and its copy, each with its rules and its recorder.
    fn components(&self, docker_port: u16) -> String {
        let set = |(name, value): (&String, &String)| {
            let (name, value) = (quote(name), quote(&value.replace('$', "$$")));
            format!("rule {{\ntarget_label = {name}\nreplacement = {value}\n}}\n")
        };
        let given: String = self.given.iter().map(set).collect();
        let expose = format!(
            "rule {{\naction = \"labelmap\"\nregex = \"(__.+)\"\nreplacement = \"{LABEL_PREFIX}$1\"\n}}\n"
        );
        let copies = [
            (SOURCE_LABEL, Tap::SOURCE, self.plan.source_rules()),
            ("source_without_rules", Tap::SOURCE_WITHOUT_RULES, expose),
        ];
        let mut text = String::new();
        for ((label, tap, rules), port) in
            copies.into_iter().zip(self.alloy.source_ports).take(self.copies())
        {
            let (tap, address) = (tap.label(), format!("\"127.0.0.1:{port}\""));
            let settings = match self.source {
                RealSource::Syslog { settings, .. } => {
                    format!("listener {{\naddress = {address}\n{settings}}}\n")
                }
                RealSource::Gelf { settings } => format!("listen_address = {address}\n{settings}"),
                _ => {
                    let mut target = self.plan.source.own_labels();
                    target.entry(CONTAINER_ID.to_owned()).or_insert_with(|| "sample".to_owned());
                    format!(
                        "host = \"tcp://127.0.0.1:{docker_port}\"\ntargets = [{}]\n",
                        label_set(&target)
                    )
                }
            };
            let wiring = format!(
                "forward_to = [loki.echo.{tap}.receiver]\nrelabel_rules = loki.relabel.rules_of_{label}.rules\n"
            );
            text += &component(self.plan.source.name, label, &(wiring + &settings));
            text += &component(
                "loki.relabel",
                &format!("rules_of_{label}"),
                &format!("forward_to = []\n{given}{rules}"),
            );
            text += &component("loki.echo", &tap, "");
        }
        text
    }
}
