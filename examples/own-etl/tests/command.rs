//! Its pipeline file uses both.

#[test]
fn the_type_and_the_format_are_usable_from_toml() {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_own-etl"));
    let output =
        command.current_dir(env!("CARGO_MANIFEST_DIR")).args(["run", "labels.toml", "sale.csv"]).output().unwrap();
    let (stdout, stderr) = (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap());
    assert_eq!((output.status.code(), stdout.as_str()), (Some(1), "Sale! A-1: 0.15 off\n"));
    assert!(stderr.contains("expected a share") && stderr.contains("expected at most 0.5"), "{stderr}");
}
