fn main() -> std::process::ExitCode {
    photogloss::cli::main()
}
