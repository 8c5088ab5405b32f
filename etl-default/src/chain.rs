use std::sync::Arc;

use etl_contract::{Context, Error, Field, FieldTransformer, Result, Transform, Value};

/// Runs several transformers in order: those that support the field, until one fails or gives null.
///
/// ```
/// use etl_contract::{Field, FieldTransformer, Transform};
/// use etl_default::{Chain, steps};
///
/// let chain = Chain::new().then(steps::Trim).then(steps::Uppercase);
/// assert_eq!(chain.prepare(&Field::text("sku"))?.apply_to(" a-1 ")?, "A-1");
/// # Ok::<(), etl_contract::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Chain(Vec<Arc<dyn FieldTransformer>>);

impl Chain {
    /// A chain that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a transformer at the end.
    #[must_use]
    pub fn then(mut self, transformer: impl FieldTransformer + 'static) -> Self {
        self.0.push(Arc::new(transformer));
        self
    }

    pub(crate) fn links(&self, field: &Field) -> Result<Links> {
        self.supporting(field).map(|link| link.prepare(field)).collect::<Result<_>>().map(Links)
    }

    fn supporting(&self, field: &Field) -> impl Iterator<Item = &Arc<dyn FieldTransformer>> {
        self.0.iter().filter(|link| link.supports(field))
    }
}

impl FieldTransformer for Chain {
    fn supports(&self, field: &Field) -> bool {
        self.0.is_empty() || self.supporting(field).next().is_some()
    }

    fn options(&self) -> Vec<&str> {
        self.0.iter().flat_map(|link| link.options()).collect()
    }

    fn prepare(&self, field: &Field) -> Result<Box<dyn Transform>> {
        Ok(Box::new(self.links(field)?))
    }
}

/// A prepared chain.
#[derive(Default)]
pub(crate) struct Links(pub(crate) Vec<Box<dyn Transform>>);

impl Transform for Links {
    #[inline]
    fn apply(&mut self, value: &mut Value, context: &mut Context) -> Result<()> {
        let mut warning = Warning::default();
        for link in &mut self.0 {
            warning.hold(link.apply(value, context))?;
            if value.is_null() {
                break;
            }
        }
        warning.release()
    }
}

/// A value's first warning, which waits until nothing else has found an error in it.
#[derive(Default)]
pub(crate) struct Warning(Option<Error>);

impl Warning {
    #[inline]
    pub(crate) fn hold(&mut self, outcome: Result<()>) -> Result<()> {
        outcome.or_else(|error| if error.is_warning() { Ok(_ = self.0.get_or_insert(error)) } else { Err(error) })
    }

    #[inline]
    pub(crate) fn release(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}
