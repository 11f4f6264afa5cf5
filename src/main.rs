fn main() -> std::process::ExitCode {
    rollout_exporter::cli::main()
}
