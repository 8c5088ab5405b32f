//! The whole `etl` command, with the type `percent` and the output format `labels`.

use std::io::{Write, stdout};

use etl_contract::{Context, Decimal, Error, Result, Value};
use etl_default::ForEach;

fn percent(value: &mut Value, _: &mut Context) -> Result<()> {
    let digits = value.text()?.strip_suffix('%').and_then(|digits| digits.trim().parse::<u8>().ok());
    let share = digits.ok_or(Error::invalid("not_percent", "expected a share such as 15%"))?;
    *value = Decimal::new(share.into(), 2).into();
    Ok(())
}

fn main() -> std::process::ExitCode {
    etl_cli::App::new(etl_engine::Engine::builder().field_type("percent", percent))
        .output("labels", |_path, options| {
            let title = options.child("title").cloned().unwrap_or_default();
            Ok(ForEach::new(move |row| Ok(writeln!(stdout(), "{title}{}: {} off", row["sku"], row["discount"])?)))
        })
        .main()
}
