//! The engine's batches, lent to the JVM as Arrow C Data.

use arrow_array::ffi::FFI_ArrowArray;
use arrow_array::{Array, StructArray};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::Fields;
use parka_engine::api::Batches;
use parka_engine::error::Context;
use parka_engine::{Env, Result};

pub struct Export {
    env: Env,
    batches: Batches,
    /// The types that the JVM reads the buffers as.
    fields: Fields,
    /// The JVM reads this until it asks for the next batch or closes the handle.
    lent: Option<Box<FFI_ArrowArray>>,
}

impl Export {
    pub fn new(env: Env, batches: Batches, fields: Fields) -> Self {
        Self { env, batches, fields, lent: None }
    }

    /// The address of the next batch as a struct array, or zero after the last.
    pub fn advance(&mut self) -> Result<usize> {
        self.lent = None;
        self.env.check_cancelled()?;
        let Some(batch) = self.batches.next().transpose()? else { return Ok(0) };
        // Spark has one unit for timestamps and no binary of fixed size. Columns of the right type are not copied.
        let exact = CastOptions { safe: false, ..CastOptions::default() };
        let columns = batch.columns().iter().zip(&self.fields).map(|(column, field)| {
            cast_with_options(column, field.data_type(), &exact).context(|| format!("column `{}`", field.name()))
        });
        let columns = columns.collect::<Result<_>>()?;
        let array = StructArray::try_new_with_length(self.fields.clone(), columns, None, batch.num_rows())?;
        let lent = self.lent.insert(Box::new(FFI_ArrowArray::new(&array.into_data())));
        Ok(std::ptr::from_ref(&**lent).expose_provenance())
    }
}
