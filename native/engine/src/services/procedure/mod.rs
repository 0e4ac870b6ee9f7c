//! The procedures of Spark SQL's CALL statement.
//!
//! [`bind`] checks a statement and says which table it means and which columns it returns. [`call`] then runs it.

mod arguments;
mod run;
mod show;
mod signature;

use std::collections::BTreeMap;

pub use arguments::{Argument, Arguments};
use parka_format::instant::InstantTime;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use signature::Signature;

use crate::cluster::Cluster;
use crate::error::Context;
use crate::options::Options;
use crate::table::Table;
use crate::{Env, Error, Result};

pub type Rows = Vec<Vec<Value>>;

#[derive(Debug, Deserialize)]
pub struct Statement {
    pub name: String,
    pub arguments: Vec<Argument>,
}

#[derive(Debug, Serialize)]
pub struct Bound {
    pub name: &'static str,
    pub arguments: Arguments,
    /// The table's name in the catalog, unless the statement gives its `path`.
    pub table: Option<String>,
    pub path: Option<String>,
    /// The result's columns, as Spark's JSON.
    pub schema: Value,
}

#[derive(Debug, Deserialize)]
pub struct Request {
    pub name: String,
    pub arguments: Arguments,
    /// The table's location.
    pub path: String,
    /// The table's and the session's. Those in the arguments come before them.
    pub options: Options,
}

#[derive(Debug, Serialize)]
pub struct Response {
    pub rows: Rows,
}

pub fn bind(statement: &Statement) -> Result<Bound> {
    let signature = find(&statement.name)?;
    let bound = Arguments::bind(signature, &statement.arguments).and_then(|arguments| {
        let [table, path] = ["table", "path"].map(|name| arguments.text(name).map(str::to_owned));
        if table.is_some() == path.is_some() {
            return Err(Error::invalid("exactly one of `table` and `path` must be given"));
        }
        let describe = |(name, kind): &(&str, signature::Kind)| {
            json!({"name": name, "type": kind.spark_name(), "nullable": true, "metadata": {}})
        };
        let schema = json!({"type": "struct", "fields": signature.columns.iter().map(describe).collect::<Vec<_>>()});
        Ok(Bound { name: signature.name, arguments, table, path, schema })
    });
    bound.context(|| format!("cannot call `{}`", signature.name))
}

pub fn call(env: &Env, cluster: &dyn Cluster, request: &Request) -> Result<Response> {
    let signature = find(&request.name)?;
    let run = || {
        let run = signature.run.ok_or_else(|| Error::internal("it runs in the Spark session, not in the engine"))?;
        let options = options(signature, request)?;
        run(&Call { env, cluster, path: &request.path, arguments: &request.arguments, options })
    };
    Ok(Response { rows: run().context(|| format!("`{}` failed on `{}`", signature.name, request.path))? })
}

/// Hudi lets `system.` stand before a name.
fn find(name: &str) -> Result<&'static Signature> {
    let bare = name.rsplit('.').next().unwrap_or(name);
    signature::ALL.iter().find(|signature| signature.name.eq_ignore_ascii_case(bare)).ok_or_else(|| {
        let names: Vec<_> = signature::ALL.iter().map(|signature| signature.name).collect();
        Error::unsupported(format!("Parka has no procedure `{name}`; it has {}", names.join(", ")))
    })
}

fn options(signature: &Signature, request: &Request) -> Result<Options> {
    let arguments = &request.arguments;
    let named = signature.options.iter().filter_map(|(name, key)| Some((key, arguments.literal(name)?)));
    let own = Options::new(arguments.options()?).or(named);
    own.check_write()?;
    Ok(Vec::<BTreeMap<_, _>>::from(request.options.clone()).into_iter().fold(own, Options::or))
}

struct Call<'a> {
    env: &'a Env,
    cluster: &'a dyn Cluster,
    path: &'a str,
    arguments: &'a Arguments,
    options: Options,
}

impl Call<'_> {
    /// The table as it is now.
    fn table(&self) -> Result<Table> {
        Table::require(self.env, self.path)
    }

    fn instants(&self, name: &str) -> Result<Vec<InstantTime>> {
        let parse = |text: &str| {
            InstantTime::parse(text).ok_or_else(|| {
                Error::invalid(format!(
                    "`{name}` is `{text}`, but must be an instant's time, such as 20250131235959999"
                ))
            })
        };
        self.arguments.list(name).into_iter().map(parse).collect()
    }

    fn instant(&self, name: &str) -> Result<Option<InstantTime>> {
        let mut instants = self.instants(name)?;
        if instants.len() > 1 {
            return Err(Error::invalid(format!("`{name}` names {} instants, but takes one", instants.len())));
        }
        Ok(instants.pop())
    }
}
