#![allow(dead_code, reason = "each test file uses a part")]

use std::fs;
use std::process::Command;

/// A folder in which the command runs.
pub(crate) struct Folder(pub(crate) tempfile::TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
        Self(folder)
    }

    pub(crate) fn command(&self, args: &str) -> Command {
        self.any_command(&format!("run {args}"))
    }

    fn any_command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_etl"));
        command.current_dir(&self.0).args(args.split(' '));
        command
    }

    pub(crate) fn run(&self, args: &str) -> (i32, String, String) {
        self.etl(&format!("run {args}"))
    }

    /// The exit code, standard output and standard error.
    pub(crate) fn etl(&self, args: &str) -> (i32, String, String) {
        let output = self.any_command(args).output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stdout).unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        )
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

pub(crate) fn project_file(path: &str) -> String {
    fs::read_to_string(format!("{}/../{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A page's code block that is the `index`th in its language.
pub(crate) fn block(page: &str, language: &str, index: usize) -> String {
    project_file(page).split(&format!("```{language}\n")).nth(index + 1).unwrap().split("```").next().unwrap().into()
}
