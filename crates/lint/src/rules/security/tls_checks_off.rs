use alloy_host_model::{Attribute, Config};

use crate::{Report, Rule};

pub const RULE: Rule = Rule {
    code: "tls-checks-off",
    why: "Without the check of its certificate, anyone on the way can pose as the server, and \
          take the data and the credentials. For a private CA, name its certificate instead.",
    bad: r#"remotecfg {
	url = "https://fleet.example.com"

	tls_config {
		insecure_skip_verify = true
	}
}
"#,
    good: r#"remotecfg {
	url = "https://fleet.example.com"

	tls_config {
		ca_file = "/etc/alloy/company-ca.pem"
	}
}
"#,
    check,
};

fn check(config: &Config, report: &mut Report) {
    for attribute in config.attributes() {
        let name = attribute.name();
        if attribute.value().bool() == Some(true) && skips_checks(attribute) {
            report
                .warning(
                    attribute.span(),
                    format!("`{name}` turns off the check of the server's certificate"),
                )
                .help("remove it; if a private CA signed the certificate, name that CA's file");
        } else if name == "min_version" && attribute.value().text().is_some_and(is_obsolete) {
            report
                .warning(
                    attribute.span(),
                    "this allows a version of TLS before 1.2, which is broken",
                )
                .help("remove it, or ask for 1.2 or later");
        }
    }
}

fn skips_checks(attribute: Attribute) -> bool {
    match attribute.name() {
        "insecure_skip_verify" | "ssl_skip_verify" | "skip_tls_verification" => true,
        // Elsewhere `insecure` means no TLS at all, which matters only with credentials.
        "insecure" => attribute.block().name() == "prometheus.exporter.apache",
        _ => false,
    }
}

fn is_obsolete(version: &str) -> bool {
    matches!(version.trim_start_matches("Version"), "TLS10" | "TLS11" | "1.0" | "1.1")
}
