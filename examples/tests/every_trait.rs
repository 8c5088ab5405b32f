//! A downstream crate implements every trait, swaps each default alone, and tests itself with the testkit.

use etl_contract::{
    Answer, Binding, Context, ContextFactory, Dataset, Error, ErrorFactory, Field, FieldTransformer,
    FieldValueResolver, Header, HeaderResolver, KnownError, OutputRowFactory, ProcessedRow, Reader, Record, Report,
    ReportedError, Request, Result, Row, RowState, Site, Transform, Undeclared, Value, Writer, prepared, row,
};
use etl_default::{BoundValues, LooseHeaders};
use etl_engine::{Builder, Engine};
use etl_testkit::conformance::{self, Visibility};
use etl_testkit::{
    FakeContextFactory, FakeErrorFactory, FakeHeaderResolver, FakeOutputRowFactory, FakeValueResolver, FakeWriter,
    assert_report, rows,
};

fn percent(value: &mut Value, _: &mut Context) -> Result<()> {
    let number = value.text()?.strip_suffix('%').and_then(|digits| digits.parse::<i64>().ok());
    *value = number.ok_or(Error::invalid("not_percent", "expected a share such as 15%"))?.into();
    Ok(())
}

struct MultipleOf;

impl FieldTransformer for MultipleOf {
    fn supports(&self, field: &Field) -> bool {
        field.options.contains_key("multiple_of")
    }

    fn options(&self) -> Vec<&str> {
        vec!["multiple_of"]
    }

    fn prepare(&self, field: &Field) -> Result<Box<dyn Transform>> {
        let step = field.get("multiple_of")?.unwrap_or(1);
        Ok(prepared(move |value, _| match value.as_i64().and_then(|number| number.checked_rem(step)) {
            Some(0) => Ok(()),
            _ => Err(Error::invalid("multiple_of", format!("expected a multiple of {step}"))),
        }))
    }
}

/// Lines of `key=value`.
struct Settings(&'static str);

impl Dataset for Settings {
    fn open(&mut self, _: Request) -> Result<impl Reader> {
        Ok(self.0.lines().map(|line| match line.split_once('=') {
            Some((key, value)) => Ok(row! { "key" => key, "value" => value }.into()),
            None => Ok(Record::malformed(Error::invalid("no_equals", "expected key=value"))),
        }))
    }
}

#[derive(Default)]
struct Ledger {
    draft: Vec<Row>,
    booked: Vec<Row>,
}

impl Writer for Ledger {
    fn write(&mut self, processed: &ProcessedRow) -> Result<Answer> {
        let Some(row) = processed.valid() else { return Ok(Answer::Passed) };
        self.draft.push(row.clone());
        Ok(Answer::Kept)
    }

    fn commit(&mut self) -> Result<()> {
        self.booked.append(&mut self.draft);
        Ok(())
    }
}

/// One type, with a small change to each of the other five defaults.
#[derive(Clone)]
struct Ours;

impl HeaderResolver for Ours {
    fn resolve(&self, name: &str, header: &Header) -> Result<Option<usize>> {
        LooseHeaders.resolve(name, &Header::new(header.names().iter().map(|name| name.trim_start_matches("erp."))))
    }
}

impl FieldValueResolver for Ours {
    fn resolve(&self, field: &Field, bound: &[Binding], record: &Record, value: &mut Value) -> Result<bool> {
        let is_present = BoundValues.resolve(field, bound, record, value)?;
        if *value == "-" {
            *value = "0".into();
        }
        Ok(is_present)
    }
}

impl ErrorFactory for Ours {
    fn create(&self, error: &Error, site: Site) -> ReportedError {
        ReportedError::new(KnownError::invalid("ours", error.to_string()).with_application_code("E-1"), site)
    }
}

impl ContextFactory for Ours {
    fn fill(&self, _: &Record, state: &mut RowState) -> Result<()> {
        state.memo.insert("rate".into(), 3.into());
        state.set(Ours);
        Ok(())
    }
}

impl OutputRowFactory for Ours {
    fn fill(&self, record: &Record, _: &Undeclared, row: &mut Row) -> Result<()> {
        row.insert("line", record.position.line);
        Ok(())
    }
}

fn run(builder: Builder, input: Vec<Row>) -> (FakeWriter, Report) {
    let writer = FakeWriter::new();
    let report = builder
        .field(Field::integer("qty"))
        .allow_all_rejected(true)
        .build()
        .unwrap()
        .run(input, writer.clone())
        .unwrap();
    (writer, report)
}

#[test]
fn our_parts_conform() {
    conformance::transformer(percent, &Field::text("t"), &[("15%".into(), Some(15.into())), ("15".into(), None)]);
    conformance::transformer(MultipleOf, &Field::integer("n").option("multiple_of", 5), &[(7.into(), None)]);
    conformance::dataset(|| Settings("a=1\nbroken\nb=2"), &rows![["key", "value"], ["a", "1"], ["b", "2"]]);
    conformance::writer(Visibility::OnCommit, Ledger::default, |ledger| ledger.booked.clone());
    conformance::header_resolver(&Ours, &[("qty", &["sku", "erp.qty"], Some(1))]);
    conformance::value_resolver(&Ours);
}

#[test]
fn a_custom_type_keeps_trimming_required_and_the_checks() {
    let field = Field::new("value", "percent").required().max(100).option("multiple_of", 5);
    let builder = Engine::builder().field_type("percent", percent).registry(|registry| registry.add_check(MultipleOf));
    let mut ledger = Ledger::default();
    let report =
        builder.field(field).build().unwrap().run(Settings("a= 15% \nb=\nc=200%\nd=7%\ne"), &mut ledger).unwrap();
    assert_eq!(ledger.booked, rows![["value"], [15]]);
    assert_report(&report).errors([
        (2, "value", "required"),
        (3, "value", "max"),
        (4, "value", "multiple_of"),
        (5, "", "no_equals"),
    ]);
}

#[test]
fn each_default_swaps_alone() {
    let committed = |builder, input| run(builder, input).0.committed();
    assert_eq!(committed(Engine::builder().header_resolver(Ours), rows![["erp.qty"], ["5"]]), rows![["qty"], [5]]);
    assert_eq!(committed(Engine::builder().value_resolver(Ours), rows![["qty"], ["-"]]), rows![["qty"], [0]]);
    assert_eq!(committed(Engine::builder().field_transformer(percent), rows![["qty"], ["5%"]]), rows![["qty"], [5]]);
    assert_eq!(
        committed(Engine::builder().output_row_factory(Ours), rows![["qty"], ["5"]]),
        rows![["qty", "line"], [5, 1]]
    );
    assert_report(&run(Engine::builder().error_factory(Ours), rows![["qty"], ["x"]]).1).errors([(1, "qty", "ours")]);

    let by_rate = Engine::builder().context_factory(Ours).transform("qty", |qty, context| {
        *qty =
            qty.as_i64().zip(context.get("rate").and_then(|rate| rate.as_i64())).map(|(qty, rate)| qty * rate).into();
        Ok(())
    });
    let (writer, _) = run(by_rate, rows![["qty"], ["5"]]);
    assert_eq!(writer.committed(), rows![["qty"], [15]]);
    assert!(writer.received()[0].state.get::<Ours>().is_some());
}

#[test]
fn each_fake_records_its_calls_and_fails_on_cue() {
    let (headers, errors) = (FakeHeaderResolver::new(), FakeErrorFactory::new());
    let builder = Engine::builder()
        .header_resolver(headers.clone())
        .error_factory(errors.clone())
        .value_resolver(FakeValueResolver::new().fail_on(1_u64))
        .context_factory(FakeContextFactory::new().panic_on(2_u64))
        .output_row_factory(FakeOutputRowFactory::new().fail_on(3_u64));
    let (_, report) = run(builder, rows![["qty"], [1], [2], [3], [4]]);
    assert_report(&report).written(1).errors([(1, "qty", "technical"), (2, "", "panic"), (3, "", "technical")]);
    assert_eq!((headers.calls(), errors.calls()), (vec!["qty".to_owned()], vec![1, 2, 3]));
}
