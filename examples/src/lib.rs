//! Runs the Rust code of the README and the manual as tests.

#[cfg(doctest)]
macro_rules! pages {
    ($($name:ident $path:literal)+) => {$(
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )+};
}

#[cfg(doctest)]
pages! {
    readme "README.md"
    library "docs/library.md"
    steps "docs/steps.md"
    testing "docs/testing.md"
}
