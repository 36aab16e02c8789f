//! A request, and the little that the spool reads of it. What it can't read, it passes on as it is.

use std::collections::BTreeMap;
use std::io::Write;

use alloy_host_fs::read_limited;
use bytes::Bytes;
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use prost::Message;

use crate::Destination;
use crate::stats::Amount;

/// This is above the limit of Alloy's OTLP receiver, which is 20 MiB.
pub const MAX_BODY: usize = 32 << 20;
/// The largest uncompressed size of a joined request. Joining holds it in memory three times.
pub const MAX_JOINED: u64 = 512 << 10;

/// The headers that are stored and forwarded. No credential is among them.
pub const HEADERS: [&str; 7] = [
    "content-encoding",
    "content-type",
    "user-agent",
    "x-agent-id",
    "x-alloy-id",
    "x-prometheus-remote-write-version",
    "x-scope-orgid",
];

/// A label that the preset gives the journal's lines, and no others.
const JOURNAL_LABEL: &str = " transport=\"";

/// Segments store it, so its fields are part of their format.
#[derive(Clone, Message)]
pub struct Request {
    /// Seconds since 1970.
    #[prost(int64, tag = "1")]
    pub stored_at: i64,
    #[prost(uint64, tag = "2")]
    pub items: u64,
    /// The uncompressed length, or `None` if it can't be joined to another.
    #[prost(uint64, optional, tag = "3")]
    pub plain_length: Option<u64>,
    #[prost(btree_map = "string, string", tag = "4")]
    pub headers: BTreeMap<String, String>,
    #[prost(bytes = "bytes", tag = "5")]
    pub body: Bytes,
    /// `snappy`, `gzip` or empty.
    #[prost(string, tag = "6")]
    compression: String,
}

impl Request {
    /// Also returns the time of its oldest line from the journal.
    pub fn new(
        to: Destination,
        headers: BTreeMap<String, String>,
        body: Bytes,
    ) -> (Self, Option<Timestamp>) {
        let stored_at = Timestamp::now().as_second();
        let mut request = Self { stored_at, headers, body, ..Self::default() };
        request.compression = match (to, request.header("content-encoding")) {
            // Loki assumes that all protobuf is compressed with snappy, and an older Alloy omits the header.
            (Destination::Loki, "") => "snappy".into(),
            (_, stated) => stated.into(),
        };
        let Some(plain) = request.plain() else { return (request, None) };
        let Some((items, journal_time)) = contents(to, &plain) else { return (request, None) };
        (request.items, request.plain_length) = (items as u64, Some(plain.len() as u64));
        (request, journal_time)
    }

    pub fn amount(&self) -> Amount {
        Amount { requests: 1, items: self.items, bytes: self.body.len() as u64 }
    }

    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    /// Remote write 2.0 has another content type. Its requests have tables, and can't be joined.
    fn plain(&self) -> Option<Bytes> {
        if self.header("content-type") != "application/x-protobuf" {
            return None;
        }
        match &*self.compression {
            "" => Some(self.body.clone()),
            "gzip" => {
                read_limited(MultiGzDecoder::new(&*self.body), MAX_BODY >> 20).ok().map(Into::into)
            }
            "snappy" if snap::raw::decompress_len(&self.body).ok()? <= MAX_BODY => {
                snap::raw::Decoder::new().decompress_vec(&self.body).ok().map(Into::into)
            }
            _ => None,
        }
    }
}

/// The body of one request that holds all of these, which have the same headers.
///
/// Each protocol's message is a list, and protobuf reads two lists in a row as one.
pub fn join(requests: &[Request]) -> Option<Bytes> {
    let first = requests.first()?;
    if requests.len() == 1 {
        return Some(first.body.clone());
    }
    let mut plain = Vec::new();
    for request in requests {
        plain.extend_from_slice(&request.plain()?);
    }
    let body = match &*first.compression {
        "snappy" => snap::raw::Encoder::new().compress_vec(&plain).ok()?,
        "gzip" => {
            let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(&plain).and_then(|()| encoder.finish()).ok()?
        }
        _ => plain,
    };
    Some(body.into())
}

/// How many items an OTLP reply's `partial_success` says were refused, and in what words.
pub fn partly_refused(reply: &[u8], is_protobuf: bool) -> (u64, String) {
    if is_protobuf {
        let partial = wire::OtlpReply::decode(reply).ok().and_then(|it| it.partial_success);
        let wire::PartialSuccess { rejected, message } = partial.unwrap_or_default();
        return (rejected.try_into().unwrap_or(0), message);
    }
    let json: serde_json::Value = serde_json::from_slice(reply).unwrap_or_default();
    let partial = &json["partialSuccess"];
    let counts =
        ["rejectedSpans", "rejectedLogRecords", "rejectedDataPoints"].map(|it| &partial[it]);
    // Protobuf's JSON writes a 64-bit number as text, and reads either.
    let rejected = counts.into_iter().find_map(|it| it.as_u64().or(it.as_str()?.parse().ok()));
    (rejected.unwrap_or(0), partial["errorMessage"].as_str().unwrap_or_default().to_owned())
}

fn contents(to: Destination, plain: &Bytes) -> Option<(usize, Option<Timestamp>)> {
    let plain = plain.clone();
    match to {
        Destination::Prom => {
            let series = wire::RemoteWrite::decode(plain).ok()?.series;
            Some((series.iter().map(|it| it.samples.len() + it.histograms.len()).sum(), None))
        }
        Destination::Loki => {
            let streams = wire::LokiPush::decode(plain).ok()?.streams;
            let of_journal = streams.iter().filter(|it| it.labels.contains(JOURNAL_LABEL));
            let times = of_journal.flat_map(|it| &it.entries).filter_map(|entry| entry.time);
            let oldest = times.filter_map(|it| Timestamp::new(it.seconds, it.nanos).ok()).min();
            Some((streams.iter().map(|stream| stream.entries.len()).sum(), oldest))
        }
        Destination::OtlpMetrics | Destination::OtlpLogs | Destination::OtlpTraces => {
            let resources = wire::Otlp::decode(plain).ok()?.resources;
            let items = resources.into_iter().flat_map(|it| it.scopes).flat_map(|it| it.items);
            let count = |item| match to {
                Destination::OtlpMetrics => wire::Metric::decode(item).ok().map(|it| it.points()),
                _ => Some(1),
            };
            Some((items.map(count).sum::<Option<_>>()?, None))
        }
    }
}

/// The protocols' messages, with only the fields that are read. `()` is a message that is counted.
mod wire {
    use bytes::Bytes;
    use prost::Message;

    #[derive(Message)]
    pub struct RemoteWrite {
        #[prost(message, repeated, tag = "1")]
        pub series: Vec<Series>,
    }

    #[derive(Message)]
    pub struct Series {
        #[prost(message, repeated, tag = "2")]
        pub samples: Vec<()>,
        #[prost(message, repeated, tag = "4")]
        pub histograms: Vec<()>,
    }

    #[derive(Message)]
    pub struct LokiPush {
        #[prost(message, repeated, tag = "1")]
        pub streams: Vec<Stream>,
    }

    #[derive(Message)]
    pub struct Stream {
        #[prost(string, tag = "1")]
        pub labels: String,
        #[prost(message, repeated, tag = "2")]
        pub entries: Vec<Entry>,
    }

    #[derive(Message)]
    pub struct Entry {
        #[prost(message, optional, tag = "1")]
        pub time: Option<Time>,
    }

    #[derive(Clone, Copy, Message)]
    pub struct Time {
        #[prost(int64, tag = "1")]
        pub seconds: i64,
        #[prost(int32, tag = "2")]
        pub nanos: i32,
    }

    /// The three signals' requests nest alike.
    #[derive(Message)]
    pub struct Otlp {
        #[prost(message, repeated, tag = "1")]
        pub resources: Vec<Resource>,
    }

    #[derive(Message)]
    pub struct Resource {
        #[prost(message, repeated, tag = "2")]
        pub scopes: Vec<Scope>,
    }

    #[derive(Message)]
    pub struct Scope {
        #[prost(bytes = "bytes", repeated, tag = "2")]
        pub items: Vec<Bytes>,
    }

    /// It is of one of these kinds.
    #[derive(Message)]
    pub struct Metric {
        #[prost(message, optional, tag = "5")]
        gauge: Option<Points>,
        #[prost(message, optional, tag = "7")]
        sum: Option<Points>,
        #[prost(message, optional, tag = "9")]
        histogram: Option<Points>,
        #[prost(message, optional, tag = "10")]
        exponential_histogram: Option<Points>,
        #[prost(message, optional, tag = "11")]
        summary: Option<Points>,
    }

    impl Metric {
        pub fn points(self) -> usize {
            let Self { gauge, sum, histogram, exponential_histogram, summary } = self;
            let kinds = [gauge, sum, histogram, exponential_histogram, summary];
            kinds.into_iter().flatten().map(|kind| kind.points.len()).sum()
        }
    }

    #[derive(Message)]
    pub struct Points {
        #[prost(message, repeated, tag = "1")]
        points: Vec<()>,
    }

    #[derive(Message)]
    pub struct OtlpReply {
        #[prost(message, optional, tag = "1")]
        pub partial_success: Option<PartialSuccess>,
    }

    #[derive(Message)]
    pub struct PartialSuccess {
        #[prost(int64, tag = "1")]
        pub rejected: i64,
        #[prost(string, tag = "2")]
        pub message: String,
    }
}
