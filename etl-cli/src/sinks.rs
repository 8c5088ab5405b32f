//! The files beside the output: errors, rejects and report.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use etl_contract::{Error, ErrorSink, Failure, Report, Result};
use etl_io::{ErrorFile, HtmlReport, RejectBook, RejectFile};
use serde::Serialize;

use crate::format::Format;
use crate::place::{is_standard, name};
use crate::terminal::{print_error, without_passwords};

const PAGE: &[&str] = &["html", "htm"];

/// Where they go.
pub(crate) struct SinkPaths {
    pub(crate) errors: Option<PathBuf>,
    pub(crate) rejects: Option<PathBuf>,
    pub(crate) report: Option<PathBuf>,
}

fn has_extension(path: &Path, wanted: &[&str]) -> bool {
    path.extension().is_some_and(|extension| wanted.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted)))
}

impl SinkPaths {
    /// Refuses a name that says another format than its file would have. `first` is that of the first input's rejects.
    pub(crate) fn check(&self, first: Format) -> Result<()> {
        let expect = |path: &Option<PathBuf>, allowed: &[&str]| match path {
            Some(path) if path.extension().is_some() && !has_extension(path, allowed) => {
                Err(Error::other(format!("{}: the name must end in .{}", path.display(), allowed.join(" or ."))))
            }
            _ => Ok(()),
        };
        expect(&self.errors, &["jsonl", "ndjson", "csv", "xlsx"])
            .and(expect(&self.report, &["json", "html", "htm"]))?;
        let Some(path) = &self.rejects else { return Ok(()) };
        let named =
            Format::of(path).ok().flatten().map(|format| if format == Format::Tsv { Format::Csv } else { format });
        if is_standard(path) || (named.is_some_and(|named| named != first) && !has_extension(path, &["xlsx"])) {
            let reason = format!("these rejects are a file of the format {}, or else xlsx", first.name());
            return Err(Error::other(format!("{}: {reason}", path.display())));
        }
        Ok(())
    }

    pub(crate) fn has_page(&self) -> bool {
        self.report.as_deref().is_some_and(|path| has_extension(path, PAGE))
    }

    /// Every path that is written, or removed.
    pub(crate) fn all(&self) -> Vec<PathBuf> {
        let parts = self.rejects.iter().flat_map(|path| RejectFile::earlier_parts(path));
        [&self.errors, &self.rejects, &self.report].into_iter().flatten().cloned().chain(parts).collect()
    }
}

/// All are emptied as they are made, so that however the run ends, none is an earlier run's.
#[derive(Default)]
pub(crate) struct Sinks {
    others: Vec<Box<dyn ErrorSink>>,
    rejects: Option<RejectFile>,
    page: Option<HtmlReport>,
    report: Option<(String, Box<dyn Write>)>,
}

impl Sinks {
    /// Makes all that can be made, even after one has failed.
    pub(crate) fn create(&mut self, SinkPaths { errors, rejects, report }: &SinkPaths) -> Result<()> {
        let errors = errors.as_deref().map_or(Ok(()), |path| self.create_errors(path));
        let rejects = rejects.as_deref().map_or(Ok(()), |path| self.create_rejects(path));
        errors.and(rejects).and(report.as_deref().map_or(Ok(()), |path| self.create_report(path)))
    }

    fn create_errors(&mut self, path: &Path) -> Result<()> {
        self.others.push(match path {
            _ if is_standard(path) => Box::new(ErrorFile::stream(&name(path), io::stdout())),
            _ if has_extension(path, &["xlsx"]) => Box::new(RejectBook::create(path)?),
            _ => Box::new(ErrorFile::create(path)?),
        });
        Ok(())
    }

    fn create_rejects(&mut self, path: &Path) -> Result<()> {
        match has_extension(path, &["xlsx"]) {
            true => self.others.push(Box::new(RejectBook::create(path)?.showing_sensitive())),
            false => self.rejects = Some(RejectFile::create(path)?),
        }
        Ok(())
    }

    fn create_report(&mut self, path: &Path) -> Result<()> {
        let explain = |error| Error::from(error).context(format!("cannot write {}", name(path)));
        let stream: Box<dyn Write> =
            if is_standard(path) { Box::new(io::stdout()) } else { Box::new(File::create(path).map_err(explain)?) };
        (self.report, self.page) = (Some((name(path), stream)), has_extension(path, PAGE).then(HtmlReport::new));
        Ok(())
    }

    pub(crate) fn each(&mut self) -> impl Iterator<Item = &mut dyn ErrorSink> {
        let own =
            self.rejects.iter_mut().map(|it| it as &mut dyn ErrorSink).chain(self.page.iter_mut().map(|it| it as _));
        self.others.iter_mut().map(|sink| sink as &mut dyn ErrorSink).chain(own)
    }

    /// Tells a person where to look.
    pub(crate) fn listed(&self, paths: &SinkPaths, report: &Report) -> Vec<String> {
        let errors = paths.errors.iter().filter(|_| report.error_count + report.warning_count > 0);
        let mut parts = Vec::from_iter(self.rejects.iter().flat_map(RejectFile::paths).map(name));
        parts.extend(paths.rejects.as_deref().filter(|_| self.rejects.is_none()).map(name));
        let rejects = (report.rejected > 0 && !parts.is_empty())
            .then(|| format!("The rejected records are in {}.", parts.join(", ")));
        let listed: Vec<_> = errors.map(|path| format!("All are listed in {}.", name(path))).chain(rejects).collect();
        if listed.is_empty() && report.error_count > 0 { vec!["--errors FILE lists them all.".into()] } else { listed }
    }

    /// A failure to write it is only printed: the exit code says what became of the data, and that stands.
    pub(crate) fn write_report(self, report: &Report, failure: Option<&Failure>) {
        self.try_write_report(report, failure).unwrap_or_else(|error| print_error(&error));
    }

    fn try_write_report(self, report: &Report, failure: Option<&Failure>) -> Result<()> {
        #[derive(Serialize)]
        struct Whole<'a> {
            failure: Option<&'a str>,
            #[serde(flatten)]
            report: &'a Report,
        }

        let Some((name, mut stream)) = self.report else { return Ok(()) };
        let failure = failure.map(|failure| without_passwords(&failure.to_string()));
        let text = match self.page {
            Some(page) => page.render(report, failure.as_deref())?,
            None => serde_json::to_string_pretty(&Whole { failure: failure.as_deref(), report })?,
        };
        writeln!(stream, "{text}").map_err(|error| Error::from(error).context(format!("cannot write {name}")))
    }
}
