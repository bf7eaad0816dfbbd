fn main() -> std::process::ExitCode {
    gaitd::cli::main()
}
