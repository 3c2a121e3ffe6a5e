//! JSON Schemas of the user's files and of the report, made from the types that read and write them.

use clap::ValueEnum;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::json;

use crate::config::fixture::rows::Tables;
use crate::config::fixture::{CaseKeys, InstrumentKeys};
use crate::config::project::Config;
use crate::monitors::estate::Options;
use crate::report::{Report, formats};

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Document {
    /// mustfire.yaml
    Mustfire,
    /// instrument.yaml
    Instrument,
    /// case.yaml
    Case,
    /// What --format json prints
    Report,
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema is used")]
struct Both<A, B> {
    #[schemars(flatten)]
    first: A,
    #[schemars(flatten)]
    second: B,
}

#[derive(JsonSchema)]
struct Nothing {}

impl Document {
    pub(super) fn schema(self) -> String {
        // Draft 7 is what editors' YAML support knows best.
        let yaml = SchemaSettings::draft07().with_transform(RecursiveTransform(loosen)).into_generator();
        let (title, mut schema) = match self {
            Self::Mustfire => ("mustfire.yaml", yaml.into_root_schema_for::<Both<Config, Options>>()),
            Self::Instrument => {
                ("instrument.yaml", yaml.into_root_schema_for::<Both<Both<InstrumentKeys, Tables>, CaseKeys>>())
            }
            Self::Case => ("case.yaml", yaml.into_root_schema_for::<Both<CaseKeys, Nothing>>()),
            Self::Report => {
                ("mustfire report", SchemaSettings::draft07().into_generator().into_root_schema_for::<Report>())
            }
        };
        schema.insert("title".into(), title.into());
        formats::json(&schema)
    }
}

/// YAML lets the text of a variable or a file go without quotes, where it may look like a number.
fn loosen(schema: &mut Schema) {
    schema.remove("default");
    if let Some(values) = schema.get_mut("additionalProperties").and_then(|values| values.get_mut("type"))
        && (*values == "string" || *values == json!(["string", "null"]))
    {
        *values = json!(["string", "number", "boolean", "null"]);
    }
}
