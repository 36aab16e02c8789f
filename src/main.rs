fn main() -> std::process::ExitCode {
    alloy_host::main()
}
