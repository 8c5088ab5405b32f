use crate::Result;

/// Appends the bytes that stand for one row or error, on a worker.
///
/// It is the fast half of a [`Writer`](crate::Writer::speller) or an [`ErrorSink`](crate::ErrorSink::speller)
/// that writes a stream of bytes. The calling thread then only passes them on.
///
/// ```
/// use std::io::Write;
/// use etl_contract::{Row, Speller, row};
///
/// let mut line: Speller<Row> = Box::new(|row, out| Ok(writeln!(out, "{row}")?));
/// let mut bytes = Vec::new();
/// line(&row! { "qty" => 5 }, &mut bytes)?;
/// assert_eq!(bytes, b"{\"qty\":5}\n");
/// # Ok::<(), etl_contract::Error>(())
/// ```
pub type Speller<T> = Box<dyn FnMut(&T, &mut Vec<u8>) -> Result<()> + Send>;
