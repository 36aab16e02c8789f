//! Runs each scenario of `scenarios.lua` in headless Neovim, which is set up as the manual says.

use std::path::Path;
use std::time::Duration;

fn run(scenario: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let binaries = Path::new(env!("CARGO_BIN_EXE_alloy-host")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    for encoding in ["utf-8", "utf-16"] {
        // The name needs escaping in a URI.
        let home = tempfile::Builder::new().prefix("é 100% ").tempdir().unwrap();
        let output = assert_cmd::Command::new("nvim")
            .args(["--headless", "--clean", "-n", "-l"])
            .args([&root.join("tests/lsp/editor.lua"), root])
            .args([scenario, encoding])
            .current_dir(&home)
            .env("PATH", &path)
            .env("XDG_STATE_HOME", home.path().join(".state"))
            .timeout(Duration::from_secs(60))
            .output()
            .expect("Neovim 0.11 or later must be on PATH, as `nvim`");
        assert!(output.status.success(), "{encoding}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

macro_rules! scenarios {
    ($($name:ident,)*) => {$(
        #[test]
        #[ignore = "needs Neovim: run scripts/test --part editors"]
        fn $name() {
            run(stringify!($name));
        }
    )*};
}

scenarios! {
    diagnostics_follow_the_typing,
    a_directory_is_one_config,
    settings_and_silencers_apply,
    completion_offers_components_and_arguments,
    completion_offers_values_that_fit,
    hover_gives_type_default_and_link,
    definitions_and_references_cross_files,
    rename_changes_every_use_or_none,
    rename_follows_modules,
    tokens_colour_the_file,
    symbols_outline_the_file,
    formatting_and_fixes_edit_the_buffer,
}
