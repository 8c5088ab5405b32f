//! The `etl` command.

fn main() -> std::process::ExitCode {
    etl_cli::main(etl_engine::Engine::builder())
}
