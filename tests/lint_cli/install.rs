use crate::support::Project;

const RUN: &str = "ExecStart=/usr/bin/alloy run";

/// The settings start on line 2. Each expected finding is `line level code`.
#[track_caller]
fn check(settings: &str, expected: &[&str]) {
    let output =
        Project::with(&[("u", &format!("[Service]\n{settings}\n"))]).run("lint u --format json");
    let expected: Vec<_> = expected.iter().map(|finding| format!("u:{finding}")).collect();
    assert_eq!(output.found(), expected, "{settings}\n{}", output.stdout);
}

#[test]
fn a_command_that_alloy_refuses_is_found_on_its_line() {
    check(&format!("{RUN} --storage.path /var/lib/a --disable-reporting=false /etc/a"), &[]);
    check(&format!("{RUN} \\\n  --config.expand-env \\\n  /etc/a"), &["3 error unit-flag"]);
    let wrong = [
        "-config.file=/etc/a",
        "--disable-reporting true /etc/a",
        "--stability.level=beta /etc/a",
        "--cluster.rejoin-interval=1d /etc/a",
        "--server.http.enable-graphql /etc/a",
        "--server.http.listen-addr=12345 /etc/a",
        "/etc/a /etc/b",
        "$UNSET",
    ];
    wrong.iter().for_each(|words| check(&format!("{RUN} {words}"), &["2 error unit-flag"]));
    check("ExecStart=-/usr/bin/alloy /etc/a", &["2 error unit-flag"]);
    check("ExecStart=/usr/bin/other --config.file=a", &["2 note not-linted"]);
    check(&format!("User=root\r{RUN} \\\r--nope /etc/a\r"), &["2 error unit-flag"]);
}

#[test]
fn storage_must_be_writable_and_lasting() {
    let stores =
        |path| format!("{RUN} --storage.path={path} /etc/a\nUser=alloy\nProtectSystem=strict");
    check(&stores("/var/lib/alloy/data"), &["2 error unit-storage"]);
    check(&(stores("%S/alloy/data") + "\nStateDirectory=alloy"), &[]);
    check(&(stores("/var/lib/alloy2") + "\nStateDirectory=alloy"), &["2 error unit-storage"]);
    check(&(stores("/srv/alloy") + "\nStateDirectory=/srv/alloy"), &["2 error unit-storage"]);
    check(&(stores("/srv/alloy") + "\nReadWritePaths=-/srv"), &[]);
    check(&(stores("/home/a") + "\nProtectHome=read-only"), &["2 error unit-storage"]);
    check(&(stores("/tmp/a") + "\nPrivateTmp=yes"), &["2 warning unit-storage"]);
    check(&format!("{RUN} /etc/a\nUser=alloy"), &["2 error unit-storage"]);
    check(&format!("{RUN} /etc/a\nUser=alloy\nWorkingDirectory=/var/lib/alloy"), &[]);
}

#[test]
fn an_open_admin_address_and_harmful_settings_are_found() {
    let open = format!("{RUN} \\\n--server.http.listen-addr=:12345 /etc/a");
    check(&open, &["3 warning unit-admin-address"]);
    check(&format!("# alloy-host: ignore unit-admin-address\n{open}"), &[]);
    check(&format!("{open} --cluster.enabled"), &["3 note unit-admin-address"]);
    check(
        "Type=notify\nSystemCallFilter=@system-service",
        &["2 error unit-setting", "3 warning unit-setting"],
    );
    check("Environment=A=1 API_TOKEN=hunter2 TOKEN_FILE=/a", &["2 warning unit-secret"]);

    let project = Project::with(&[
        ("alloy.service", &format!("[Service]\n{open}")),
        ("other.service", "[Service]\nType=notify"),
    ]);
    project.expect("--policy loopback", 1, &["alloy.service:3 error unit-admin-address"]);
}

#[test]
fn flags_are_followed_into_env_files_and_drop_ins() {
    let project =
        Project::with(&[("env", "ARGS=\"--config.expand-env\"\nexport A=1\nFILE=/etc/a\n")]);
    let unit = |env: &str| format!("[Service]\nEnvironmentFile=-{env}\n{RUN} $ARGS ${{FILE}}\n");
    project.write("alloy.service", unit("/nonexistent/alloy"));
    project.expect("alloy.service", 0, &[]);
    let both = ["env:2 error env-syntax", "alloy.service:3 error unit-flag"];
    project.expect("alloy.service --env-file env", 1, &both);
    project.expect("alloy.service env", 1, &both);

    project.write("alloy.service", unit(project.path("env").to_str().unwrap()));
    assert_eq!(project.run("lint alloy.service --format json").found()[1], both[1]);

    project.write("alloy.service", unit("/nonexistent/alloy"));
    project
        .write("alloy.service.d/10.conf", format!("[Service]\nExecStart=\n{RUN} --nope /etc/a\n"));
    project.expect("alloy.service", 1, &["alloy.service.d/10.conf:3 error unit-flag"]);
}

#[test]
fn every_key_that_a_config_reads_must_be_in_the_env_file() {
    let config = "remotecfg {\n\turl = sys.env(\"URL\")\n\tid = sys.env(\"ID\")\n\tname = \
           coalesce(sys.env(\"NAME\"), \"a\")\n}\n";
    let project = Project::with(&[
        ("a.alloy", config),
        ("env", "URL=https://a\n"),
        ("u", "[Service]\nEnvironment=ID=%H\n"),
    ]);

    project.expect("a.alloy", 0, &[]);
    project.expect(
        "a.alloy --env-file env",
        1,
        &["a.alloy:3 error env-key-missing", "a.alloy:4 note env-key-missing"],
    );
    project.expect("a.alloy u --env-file env", 0, &["a.alloy:4 note env-key-missing"]);
    project.expect("a.alloy --env-file gone", 2, &["gone:null error unreadable"]);
}
