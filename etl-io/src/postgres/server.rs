use std::collections::HashMap;
use std::time::Duration;
use std::{env, fmt};

use etl_contract::{Error, Result};
use percent_encoding::percent_decode_str;
use postgres::config::{Host, SslMode};
use postgres::{Client, Config};

use super::plain;
use super::tls::Tls;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// The parameters that the driver does not know, or not all values of.
const OWN_PARAMETERS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

/// A PostgreSQL database, and how to reach it. It prints without user and password.
///
/// ```
/// let database = etl_io::Postgres::new("postgres://ana:secret@db.example/shop?sslmode=verify-full")?;
/// assert_eq!(database.to_string(), "postgres://db.example/shop");
/// # Ok::<(), etl_contract::Error>(())
/// ```
#[derive(Clone)]
pub struct Postgres {
    config: Config,
    tls: Tls,
}

impl Postgres {
    /// Takes a URL as libpq does, and connects when it is used. What the URL leaves out may come from
    /// `PGHOST`, `PGPORT`, `PGUSER`, `PGPASSWORD`, `PGDATABASE`, `PGSSLMODE`, `PGSSLROOTCERT`, `PGSSLCERT` and `PGSSLKEY`.
    pub fn new(url: &str) -> Result<Self> {
        // No message may quote the URL: in one that is wrong, the password could be anywhere.
        let wrong = || {
            let form = "a URL such as postgres://user@host:5432/database?sslmode=require";
            Error::invalid(
                "bad_option",
                format!("expected {form}, with libpq's parameters, and a password percent-encoded"),
            )
        };
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        if !address.contains("://") || address.matches('@').count() > 1 || query.contains('@') {
            return Err(wrong());
        }
        let (mut own, mut others) = (HashMap::new(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=').filter(|(key, _)| OWN_PARAMETERS.contains(key)) {
                Some((key, value)) => {
                    _ = own.insert(key, percent_decode_str(value).decode_utf8().map_err(|_| wrong())?)
                }
                None => others.push(pair),
            }
        }
        let mut config: Config = format!("{address}?{}", others.join("&")).parse().map_err(|_| wrong())?;
        complete(&mut config)?;
        let setting = |key: &str| own.get(key).map(ToString::to_string).or_else(|| variable(&key.to_ascii_uppercase()));
        Ok(Self { config, tls: Tls::new(OWN_PARAMETERS.map(setting))? })
    }

    pub(super) fn connect(&self) -> Result<Client> {
        let connector = self.tls.connector()?;
        let attempt = |mode: SslMode| self.config.clone().ssl_mode(mode).connect(connector.clone());
        let is_local = self.config.get_hosts().iter().all(|host| !matches!(host, Host::Tcp(_)));
        let (first, second) = if is_local { (SslMode::Disable, None) } else { self.tls.attempts() };
        attempt(first).or_else(|error| second.and_then(|mode| attempt(mode).ok()).ok_or(error)).map_err(plain)
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(format!("PG{name}")).ok().filter(|value| !value.is_empty())
}

fn complete(config: &mut Config) -> Result<()> {
    if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
        config.host(variable("HOST").as_deref().unwrap_or("localhost"));
    }
    if let Some(port) = variable("PORT").filter(|_| config.get_ports().is_empty()) {
        config.port(port.parse().map_err(|_| Error::invalid("bad_option", "PGPORT is no port"))?);
    }
    if let Some(user) = variable("USER").filter(|_| config.get_user().is_none()) {
        config.user(&user);
    }
    if let Some(password) = variable("PASSWORD").filter(|_| config.get_password().is_none()) {
        config.password(password);
    }
    if let Some(database) = variable("DATABASE").filter(|_| config.get_dbname().is_none()) {
        config.dbname(&database);
    }
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(CONNECT_TIMEOUT);
    }
    Ok(())
}

impl fmt::Display for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host = if let Some(Host::Tcp(host)) = self.config.get_hosts().first() { host } else { "" };
        let port = self.config.get_ports().first().filter(|port| **port != 5432).map(|port| format!(":{port}"));
        write!(f, "postgres://{host}{}/{}", port.unwrap_or_default(), self.config.get_dbname().unwrap_or_default())
    }
}

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
