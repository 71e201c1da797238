fn main() -> std::process::ExitCode {
    ckpt::run_command_line()
}
