//! The schema that a table has after a batch is written to it.

use std::collections::HashMap;

use arrow_schema::{DECIMAL128_MAX_PRECISION, DataType, Field, FieldRef, Fields, Schema};
use parka_format::schema::{TableSchema, is_meta_column, list_of, map_of, map_value};

use super::spark::sql_name;
use crate::options::Options;
use crate::options::schema::{DROP_MISSING, NULL_FOR_MISSING, RECONCILE};
use crate::{Error, Result};

/// The table's columns keep their order and spelling, and new ones follow. Every row of the table and of the batch
/// can be conformed to the result.
pub fn evolve(table: Option<&TableSchema>, batch: &Schema, table_name: &str, options: &Options) -> Result<TableSchema> {
    let batch: Fields = batch.fields().iter().filter(|field| !is_meta_column(field.name())).cloned().collect();
    let missing = if options.get(&NULL_FOR_MISSING)? || options.get(&RECONCILE)? {
        Missing::Null
    } else if options.get(&DROP_MISSING)? {
        Missing::Drop
    } else {
        Missing::Refuse
    };
    check_distinct(&batch, "")?;
    match table.filter(|table| !table.arrow().fields().is_empty()) {
        Some(table) => Ok(table.reshaped(&Schema::new(merge_fields(table.arrow().fields(), &batch, "", missing)?))?),
        None if batch.is_empty() => Err(Error::invalid("the DataFrame has no columns to make a table from")),
        None => Ok(TableSchema::from_arrow(table_name, &Schema::new(batch))?),
    }
}

/// What becomes of a table's column that the batch lacks.
#[derive(Clone, Copy)]
enum Missing {
    Refuse,
    Null,
    Drop,
}

/// Spark could not read a table in which two names differ in letter case alone.
fn check_distinct(fields: &Fields, prefix: &str) -> Result<()> {
    let mut seen = HashMap::new();
    for field in fields {
        let name = field.name();
        if let Some(other) = seen.insert(name.to_lowercase(), name) {
            return Err(Error::invalid(format!(
                "the columns `{prefix}{other}` and `{prefix}{name}` have the same name; rename or drop one"
            )));
        }
        let mut inner = field.data_type();
        while let DataType::List(item) | DataType::Map(item, _) = inner {
            inner = item.data_type();
        }
        if let DataType::Struct(fields) = inner {
            check_distinct(fields, &format!("{prefix}{name}."))?;
        }
    }
    Ok(())
}

fn merge_fields(table: &Fields, batch: &Fields, prefix: &str, missing: Missing) -> Result<Fields> {
    let folded = |field: &FieldRef| field.name().to_ascii_lowercase();
    let mut unmatched: HashMap<_, _> = batch.iter().map(|field| (folded(field), field)).collect();
    let (mut merged, mut absent) = (Vec::new(), Vec::new());
    for stored in table {
        let path = format!("{prefix}{}", stored.name());
        match (unmatched.remove(&folded(stored)), missing) {
            (Some(incoming), _) => merged.push(merge_field(stored, incoming, &path, missing)?),
            (None, Missing::Null) => merged.push(nullable(stored)),
            (None, Missing::Refuse) => absent.push(format!("`{path}`")),
            (None, Missing::Drop) => {}
        }
    }
    if !absent.is_empty() {
        return Err(Error::invalid(format!(
            "the DataFrame lacks columns of the table: {}; add them, or set `{}` to `true` to write nulls to them",
            absent.join(", "),
            NULL_FOR_MISSING.key()
        )));
    }
    // Stored rows have no value for a new column.
    merged.extend(batch.iter().filter(|field| unmatched.contains_key(&folded(field))).map(|field| nullable(field)));
    Ok(merged.into())
}

fn nullable(field: &Field) -> Field {
    field.clone().with_nullable(true)
}

fn merge_field(stored: &Field, incoming: &Field, path: &str, missing: Missing) -> Result<Field> {
    let clash = || {
        let (stored, incoming) = (sql_name(stored.data_type()), sql_name(incoming.data_type()));
        Error::invalid(format!(
            "the column `{path}` is {stored} in the table and {incoming} in the DataFrame, and neither can be widened \
             to the other; cast it to {stored}"
        ))
    };
    let data_type = match (stored.data_type(), incoming.data_type()) {
        (stored, DataType::Null) => stored.clone(),
        (DataType::Struct(stored), DataType::Struct(incoming)) => {
            DataType::Struct(merge_fields(stored, incoming, &format!("{path}."), missing)?)
        }
        (DataType::List(stored), DataType::List(incoming)) => {
            let element = merge_field(stored, incoming, &format!("{path}.element"), missing)?;
            list_of(element.data_type().clone(), element.is_nullable())
        }
        (DataType::Map(stored, _), DataType::Map(incoming, _)) => {
            let (stored, incoming) = map_value(stored).zip(map_value(incoming)).ok_or_else(clash)?;
            let value = merge_field(stored, incoming, &format!("{path}.value"), missing)?;
            map_of(value.data_type().clone(), value.is_nullable())
        }
        (stored, incoming) => wider(stored, incoming).ok_or_else(clash)?,
    };
    Ok(Field::new(stored.name(), data_type, stored.is_nullable() || incoming.is_nullable()))
}

/// Avro's promotions and Hudi's additions to them, in whichever direction applies.
fn wider(stored: &DataType, incoming: &DataType) -> Option<DataType> {
    use DataType::*;
    let rank = |data_type: &DataType| match data_type {
        Int8 | Int16 | Int32 => Some(0),
        Int64 => Some(1),
        Float32 => Some(2),
        Float64 => Some(3),
        Utf8 => Some(4),
        _ => None,
    };
    if let Some((stored_rank, incoming_rank)) = rank(stored).zip(rank(incoming)) {
        return Some(if incoming_rank > stored_rank { incoming } else { stored }.clone());
    }
    match (stored, incoming) {
        (&Decimal128(precision, scale), &Decimal128(other_precision, other_scale)) => {
            let digits = (precision as i8 - scale).max(other_precision as i8 - other_scale);
            let scale = scale.max(other_scale);
            let precision = digits as u8 + scale as u8;
            (precision <= DECIMAL128_MAX_PRECISION).then_some(Decimal128(precision, scale))
        }
        (Timestamp(_, zone), Timestamp(_, other)) if zone.is_some() == other.is_some() => Some(stored.clone()),
        (Decimal128(..), Int8 | Int16 | Int32 | Int64)
        | (Utf8, Decimal128(..) | Date32 | Binary)
        | (Binary, Utf8)
        | (FixedSizeBinary(_), Binary) => Some(stored.clone()),
        _ => (stored == incoming).then(|| stored.clone()),
    }
}

#[cfg(test)]
mod tests {
    use DataType::*;

    use super::*;

    fn schema(columns: &[(&str, DataType)]) -> Schema {
        Schema::new(fields(columns))
    }

    fn fields(columns: &[(&str, DataType)]) -> Fields {
        columns.iter().map(|(name, data_type)| Field::new(*name, data_type.clone(), true)).collect()
    }

    fn evolved(table: &Schema, batch: &Schema, option: &str) -> Result<Schema> {
        let options = Options::new([(option, "true")]);
        let table = evolve(None, table, "t", &options)?;
        Ok(evolve(Some(&table), batch, "t", &options)?.arrow().as_ref().clone())
    }

    #[test]
    fn types_widen_at_any_depth_and_narrower_batches_leave_them() {
        let nested =
            |leaf: &DataType| schema(&[("c", map_of(list_of(Struct(fields(&[("n", leaf.clone())])), true), true))]);
        for (stored, incoming, expected) in [
            (Int16, Int8, Int32),
            (Int32, Int64, Int64),
            (Float64, Int64, Float64),
            (Float32, Utf8, Utf8),
            (Utf8, Date32, Utf8),
            (Date32, Null, Date32),
            (Decimal128(10, 2), Decimal128(5, 4), Decimal128(12, 4)),
            (Decimal128(10, 2), Int32, Decimal128(10, 2)),
        ] {
            assert_eq!(evolved(&nested(&stored), &nested(&incoming), "").unwrap(), nested(&expected));
        }
    }

    #[test]
    fn unrelated_types_are_refused_by_name() {
        let instant = Timestamp(arrow_schema::TimeUnit::Microsecond, Some("UTC".into()));
        for (stored, incoming) in [
            (Boolean, Utf8),
            (Date32, Utf8),
            (Int64, instant),
            (Decimal128(38, 0), Decimal128(5, 2)),
            (list_of(Int32, true), Int32),
        ] {
            let error = evolved(&schema(&[("c", stored.clone())]), &schema(&[("c", incoming)]), "").unwrap_err();
            assert!(error.to_string().contains(&format!("`c` is {} in the table", sql_name(&stored))), "{error}");
        }
    }

    #[test]
    fn columns_match_in_any_order_and_case_and_new_ones_are_nullable() {
        let required = |name| Field::new(name, Utf8, false);
        let table = Schema::new(vec![required("id"), required("v")]);
        let batch = [required("new"), Field::new("V", Utf8, true), required("_hoodie_record_key"), required("ID")];
        let expected = vec![required("id"), Field::new("v", Utf8, true), Field::new("new", Utf8, true)];
        assert_eq!(evolved(&table, &Schema::new(batch.to_vec()), "").unwrap(), Schema::new(expected));
    }

    #[test]
    fn a_missing_column_is_refused_unless_an_option_says_what_to_do() {
        let table = schema(&[("s", Struct(fields(&[("a", Int32), ("b", Int32)])))]);
        let batch = schema(&[("s", Struct(fields(&[("a", Int32)])))]);
        assert!(evolved(&table, &batch, "").unwrap_err().to_string().contains("`s.b`"));
        assert_eq!(evolved(&table, &batch, NULL_FOR_MISSING.key()).unwrap(), table);
        assert_eq!(evolved(&table, &batch, RECONCILE.key()).unwrap(), table);
        assert_eq!(evolved(&table, &batch, DROP_MISSING.key()).unwrap(), batch);
    }

    #[test]
    fn names_that_differ_in_case_alone_and_new_void_columns_are_refused() {
        let table = schema(&[("a", Int32)]);
        for (batch, words) in [(("A", Int32), "`a` and `A`"), (("b", Null), "`b` has the type void")] {
            assert!(evolved(&table, &schema(&[("a", Int32), batch]), "").unwrap_err().to_string().contains(words));
        }
    }
}
