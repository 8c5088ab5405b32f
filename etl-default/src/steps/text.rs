use etl_contract::{Cells, Context, Result, Text, Transform, Value};

use super::{edit_cells, edit_text};
use crate::presence::trim;

macro_rules! text_steps {
    ($($(#[$doc:meta])* $step:ident => $edit:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $step;

        impl Transform for $step {
            fn apply(&mut self, value: &mut Value, _: &mut Context) -> Result<()> {
                edit_text(value, &$edit)
            }

            fn try_cells(&mut self, cells: &mut Cells) {
                edit_cells(cells, |text| !text.is_empty(), $edit);
            }
        }
    )+};
}

text_steps! {
    /// `"trim"`: removes white space at both ends, no-break spaces too.
    Trim => trim;
    /// `"lowercase"`, by Unicode's rules.
    Lowercase => lowercase;
    /// `"uppercase"`, by Unicode's rules.
    Uppercase => uppercase;
    /// `"slugify"`: lower-case ASCII words joined by hyphens, so `São Paulo` gives `sao-paulo`.
    Slugify => slugify;
}

#[inline]
fn lowercase(text: &mut Text) {
    if text.is_ascii() { text.make_ascii_lowercase() } else { *text = text.as_str().to_lowercase().into() }
}

fn uppercase(text: &mut Text) {
    if text.is_ascii() { text.make_ascii_uppercase() } else { *text = text.to_uppercase() }
}

fn slugify(text: &mut Text) {
    let ascii = deunicode::deunicode_with_tofu(text, " ").to_ascii_lowercase();
    let words: Vec<&str> =
        ascii.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    *text = words.join("-").into();
}
