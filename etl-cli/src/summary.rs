//! What the command tells a person, on standard error.

use std::cmp::Reverse;
use std::io::Write;

use etl_contract::{Failure, Report};

/// So that a million errors still fit one screen.
const CAUSES_SHOWN: usize = 12;
const WARNINGS_SHOWN: usize = 6;

pub(crate) fn summarize(report: &Report, failure: Option<&Failure>, errors_path: Option<&str>) -> String {
    let mut lines: Vec<String> =
        report.warnings.iter().take(WARNINGS_SHOWN).map(|warning| format!("warning: {}", one_line(warning))).collect();
    if report.warnings.len() > WARNINGS_SHOWN {
        lines.push(format!(
            "and {}, which --report lists",
            count(report.warnings.len() - WARNINGS_SHOWN, "more warning")
        ));
    }
    if report.error_count > 0 {
        lines.push(format!("{}, with the first of each cause:", count(report.error_count, "error")));
        lines.extend(causes(report));
        lines.push(
            errors_path.map_or("--errors FILE lists them all.".into(), |path| format!("All are listed in {path}.")),
        );
    }
    if report.processed > 0 || failure.is_none() {
        let Report { valid, invalid, skipped, refused, .. } = report;
        let refusals =
            if *refused > 0 { format!("; the output refused {}", count(*refused, "row")) } else { String::new() };
        lines.push(format!(
            "Read {}: {valid} valid, {invalid} invalid, {skipped} skipped{refusals}.",
            count(report.processed, "record")
        ));
    }
    lines.extend(report.counters.iter().map(|(counter, amount)| format!("{counter}: {amount}")));
    lines.push(match failure {
        None => format!("Wrote {} to {}.", count(report.written, "row"), report.produced.join(", ")),
        Some(failure) if report.produced.is_empty() => {
            format!("error: {}\nNothing was committed.", one_line(&failure.to_string()))
        }
        Some(failure) => format!("error: {}", one_line(&failure.to_string())),
    });
    lines.join("\n")
}

fn causes(report: &Report) -> Vec<String> {
    let mut causes: Vec<_> = report.error_counts.iter().collect();
    causes.sort_by_key(|cause| Reverse(cause.count));
    let width = causes.first().map_or(0, |most| most.count.to_string().len());
    let shown =
        causes.iter().take(CAUSES_SHOWN).map(|cause| format!("  {:width$} x {}", cause.count, one_line(&cause.first)));
    let rest =
        (causes.len() > CAUSES_SHOWN).then(|| format!("  and {}", count(causes.len() - CAUSES_SHOWN, "rarer cause")));
    shown.chain(rest).collect()
}

fn count(number: impl ToString, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

pub(crate) fn one_line(text: &str) -> String {
    text.replace('\n', "\\n")
}

/// Prints with control characters escaped, since any part may be text from the input.
pub(crate) fn print(text: &str) {
    let escape = |letter: char| {
        if letter.is_control() && letter != '\n' { letter.escape_default().to_string() } else { letter.into() }
    };
    let inert: String = without_passwords(text).chars().chain(['\n']).map(escape).collect();
    // If standard error is closed there is nobody to tell.
    let _ = std::io::stderr().write_all(inert.as_bytes());
}

/// A URL that is given in the wrong place, or misspelt, comes back in a message as a path.
pub(crate) fn without_passwords(text: &str) -> String {
    let hide = |line: &str| {
        let Some((scheme, rest)) = line.split_once("://") else { return line.into() };
        let rest = rest
            .rsplit_once('@')
            .filter(|(user, _)| user.contains(':') && *user != "user:password")
            .map_or(rest, |(_, host)| host);
        let words = rest.split(' ').map(|word| word.split_once("password=").map_or(word, |(before, _)| before));
        format!("{scheme}://{}", Vec::from_iter(words).join(" "))
    };
    Vec::from_iter(text.split('\n').map(hide)).join("\n")
}
