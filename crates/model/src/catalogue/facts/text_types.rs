//! The values of the Go types whose `UnmarshalText` the generator can't read.

use crate::catalogue::{Choices, Type};

const fn exactly(values: &'static [&'static str]) -> Choices {
    Choices { values, any_case: false }
}

const ERROR_MODES: Choices = Choices { values: &["ignore", "propagate", "silent"], any_case: true };
const TLS_VERSIONS: Choices = exactly(&["TLS10", "TLS11", "TLS12", "TLS13"]);

#[rustfmt::skip]
pub(super) static CHOICES: &[(&str, Choices)] = &[
    ("common/config.TLSVersion", TLS_VERSIONS),
    ("common/relabel.Action", exactly(&[
        "replace", "keep", "drop", "hashmod", "labelmap", "labeldrop", "labelkeep", "lowercase",
        "uppercase", "keepequal", "dropequal",
    ])),
    ("loki/source/file.CompressionFormat", exactly(&["gz", "z", "bz2"])),
    ("otelcol.SeverityLevel", exactly(&[
        "TRACE", "TRACE2", "TRACE3", "TRACE4", "DEBUG", "DEBUG2", "DEBUG3", "DEBUG4",
        "INFO", "INFO2", "INFO3", "INFO4", "WARN", "WARN2", "WARN3", "WARN4",
        "ERROR", "ERROR2", "ERROR3", "ERROR4", "FATAL", "FATAL2", "FATAL3", "FATAL4",
    ])),
    ("otelcol/config.Level", exactly(&["none", "basic", "normal", "detailed"])),
    ("otelcol/processor/tail_sampling.ErrorMode", ERROR_MODES),
    ("ottl.ErrorMode", ERROR_MODES),
    ("service/http.ClientAuth", exactly(&[
        "NoClientCert", "RequestClientCert", "RequireAnyClientCert", "VerifyClientCertIfGiven",
        "RequireAndVerifyClientCert",
    ])),
    ("service/http.TLSCipher", exactly(super::lists::CIPHERS)),
    ("service/http.TLSCurve", exactly(&["CurveP256", "CurveP384", "CurveP521", "X25519"])),
    ("service/http.TLSVersion", TLS_VERSIONS),
];

impl Type {
    /// The only texts that it takes, if it is that kind of type.
    pub fn choices(self) -> Option<&'static Choices> {
        match self {
            Self::Enum(choices) => Some(choices),
            Self::Text(name) => {
                CHOICES.iter().find(|(known, _)| *known == name).map(|(_, choices)| choices)
            }
            _ => None,
        }
    }
}
