//! What the JVM asks about queries and streams.

use parka_format::instant::InstantTime;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Layout, Query, Scan, fits_spark, open, stream};
use crate::options::Options;
use crate::schema::spark;
use crate::{Env, Result};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Call {
    Open(Query),
    /// `scan` is the text that `Open` gave.
    List {
        scan: String,
        directories: Vec<String>,
    },
    Readings {
        layout: Layout,
        paths: Vec<String>,
        are_partitions: bool,
    },
    FitsSpark {
        path: String,
        size: u64,
        schema: String,
        is_whole: bool,
    },
    StartSource {
        path: String,
        options: Options,
    },
    AdvanceSource {
        path: String,
        options: Options,
        after: InstantTime,
        until: Option<InstantTime>,
        is_limited: bool,
    },
    StartSink {
        options: Options,
    },
}

impl Call {
    pub fn answer(self, env: &Env) -> Result<Value> {
        Ok(match self {
            Self::Open(query) => {
                let opened = open(env, &query)?;
                json!({
                    "base": opened.scan.snapshot().base(),
                    "schema": opened.schema.as_deref().map(spark::from_arrow),
                    "scan": serde_json::to_string(&opened.scan)?,
                    "has_plain_splits": opened.scan.has_plain_splits(),
                    "layout_columns": opened.layout.columns(),
                    "layout": opened.layout,
                })
            }
            Self::List { scan, directories } => json!(serde_json::from_str::<Scan>(&scan)?.list(env, &directories)?),
            Self::Readings { layout, paths, are_partitions } => {
                paths.iter().map(|path| json!(layout.readings(path, are_partitions))).collect()
            }
            Self::FitsSpark { path, size, schema, is_whole } => fits_spark(env, &path, size, &schema, is_whole)?.into(),
            Self::StartSource { path, options } => json!(stream::start(env, &path, &options)?),
            Self::AdvanceSource { path, options, after, until, is_limited } => {
                json!(stream::advance(env, &path, &options, &after, until.as_ref(), is_limited)?)
            }
            Self::StartSink { options } => json!(stream::sink(&options)?),
        })
    }
}
