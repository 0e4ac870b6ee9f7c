//! Takes an Arrow column apart into the cells of its leaves.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, downcast_primitive_array};
use arrow_buffer::NullBuffer;
use arrow_buffer::bit_iterator::BitSliceIterator;
use arrow_schema::{DataType, Field};

use super::{Cells, Kind, Leaf, Values};
use crate::{Error, Result};

/// The cells of each of `leaves`, which are those of `field`. The array must have the field's type.
pub fn shred<'a>(array: &'a dyn Array, field: &Field, leaves: &[Leaf]) -> Result<Vec<Cells<'a>>> {
    let runs = vec![Run { slot: 0, index: 0, length: array.len() }];
    let slots = Slots { def: 0, rep: 0, defs: vec![0; array.len()], reps: Vec::new(), runs };
    let mut cells = Vec::with_capacity(leaves.len());
    descend(array, field, slots, leaves, &mut cells).map(|()| cells)
}

/// The levels down to some depth of a column.
#[derive(Clone)]
struct Slots {
    def: u8,
    rep: u8,
    defs: Vec<u8>,
    reps: Vec<u8>,
    /// The slots that are defined this far down.
    runs: Vec<Run>,
}

/// Neighbouring slots that stand for neighbouring elements of an array.
#[derive(Clone, Copy)]
struct Run {
    slot: usize,
    index: usize,
    length: usize,
}

impl Run {
    fn indices(&self) -> Range<usize> {
        self.index..self.index + self.length
    }
}

fn descend<'a>(
    array: &'a dyn Array,
    field: &Field,
    mut slots: Slots,
    leaves: &[Leaf],
    cells: &mut Vec<Cells<'a>>,
) -> Result<()> {
    let leaf = &leaves[cells.len()];
    let had_nulls = array.nulls().is_some_and(|nulls| nulls.null_count() > 0 && slots.leave_out(nulls));
    if field.is_nullable() {
        slots.def += 1;
        slots.runs.iter().for_each(|run| slots.defs[run.slot..run.slot + run.length].fill(slots.def));
    } else if had_nulls {
        return Err(Error::required(&leaf.path.join(".")));
    }
    match field.data_type() {
        DataType::Struct(fields) => {
            let mut children = array.as_struct().columns().iter().zip(fields);
            children.try_for_each(|(child, field)| descend(child, field, slots.clone(), leaves, cells))
        }
        DataType::List(element) => {
            let list = array.as_list::<i32>();
            descend(list.values(), element, slots.repeat(list.offsets()), leaves, cells)
        }
        DataType::Map(entry, _) => {
            let map = array.as_map();
            descend(map.entries(), entry, slots.repeat(map.offsets()), leaves, cells)
        }
        _ => {
            let values = gather(array, leaf, &slots.runs)?;
            cells.push(Cells { max_def: slots.def, defs: slots.defs.into(), reps: slots.reps.into(), values });
            Ok(())
        }
    }
}

impl Slots {
    /// Takes null elements out of the runs, and says whether there were any.
    fn leave_out(&mut self, nulls: &NullBuffer) -> bool {
        let defined = |runs: &[Run]| runs.iter().map(|run| run.length).sum::<usize>();
        let mut valid = Vec::new();
        for run in &self.runs {
            let parts = BitSliceIterator::new(nulls.validity(), nulls.offset() + run.index, run.length);
            valid.extend(parts.map(|(from, to)| Run {
                slot: run.slot + from,
                index: run.index + from,
                length: to - from,
            }));
        }
        defined(&std::mem::replace(&mut self.runs, valid)) != defined(&self.runs)
    }

    /// The slots of the elements of the lists that these slots stand for.
    fn repeat(mut self, offsets: &[i32]) -> Self {
        self.reps.resize(self.defs.len(), 0);
        let capacity = self.defs.len() + (offsets[offsets.len() - 1] - offsets[0]) as usize;
        let (def, rep) = (self.def + 1, self.rep + 1);
        let (mut defs, mut reps, mut runs) = (vec![def; capacity], vec![rep; capacity], Vec::<Run>::new());
        let (mut lists, mut at) = (self.runs.iter().flat_map(Run::indices), 0);
        for (outer_def, outer_rep) in self.defs.iter().zip(&self.reps) {
            let list = if *outer_def == self.def { lists.next() } else { None };
            let elements = list.map_or(0..0, |list| offsets[list] as usize..offsets[list + 1] as usize);
            reps[at] = *outer_rep;
            match runs.last_mut() {
                _ if elements.is_empty() => defs[at] = *outer_def,
                Some(run) if run.slot + run.length == at && run.indices().end == elements.start => {
                    run.length += elements.len();
                }
                _ => runs.push(Run { slot: at, index: elements.start, length: elements.len() }),
            }
            at += elements.len().max(1);
        }
        defs.truncate(at);
        reps.truncate(at);
        Self { def, rep, defs, reps, runs }
    }
}

fn gather<'a>(array: &'a dyn Array, leaf: &Leaf, runs: &[Run]) -> Result<Values<'a>> {
    let count = runs.iter().map(|run| run.length).sum();
    let (width, offsets, data): (_, &[i32], &[u8]) = match leaf.kind {
        Kind::Boolean => {
            let (bits, mut bytes) = (array.as_boolean().values(), Vec::with_capacity(count));
            runs.iter().for_each(|run| bytes.extend(run.indices().map(|index| u8::from(bits.value(index)))));
            return Ok(Values::fixed(1, bytes));
        }
        Kind::Decimal(width) => {
            let numbers = array.as_primitive::<Decimal128Type>().values();
            let bytes = decimals(runs.iter().flat_map(|run| &numbers[run.indices()]), count, width);
            let overflow = || Error::column(&leaf.path.join("."), format!("a value exceeds {}", array.data_type()));
            return Ok(Values::fixed(width, bytes.ok_or_else(overflow)?));
        }
        Kind::Text => (None, array.as_string().value_offsets(), array.as_string::<i32>().value_data()),
        Kind::Binary => (None, array.as_binary().value_offsets(), array.as_binary::<i32>().value_data()),
        Kind::Fixed(width) => (Some(width), &[], array.as_fixed_size_binary().value_data()),
        number => downcast_primitive_array!(
            array => (number.width(), &[], array.values().inner().as_slice()),
            other => return Err(Error::column(&leaf.path.join("."), format!("{other} is no number")))
        ),
    };
    let view = |range: Range<usize>| match width {
        Some(width) => Values::fixed(width, &data[range.start * width..range.end * width]),
        None => Values::variable(&offsets[range.start..=range.end], data),
    };
    if let [run] = runs {
        return Ok(view(run.indices()));
    }
    let (all, mut values) = (view(0..array.len()), Values::empty(width));
    let span = runs.first().zip(runs.last()).map_or(0..0, |(first, last)| first.index..last.indices().end);
    values.reserve(count, all.span(span).len());
    values.extend(runs.iter().map(|run| (&all, run.indices()))).map(|()| values)
}

/// Each number as `width` bytes, most significant first, unless one needs more.
fn decimals<'a>(numbers: impl Iterator<Item = &'a i128>, count: usize, width: usize) -> Option<Vec<u8>> {
    let (mut bytes, mut at, mut fit) = (vec![0; count * width + 16], 0, true);
    let spare = 128 - 8 * width;
    numbers.for_each(|number| {
        fit &= number << spare >> spare == *number;
        bytes[at..at + 16].copy_from_slice(&(number << spare).to_be_bytes());
        at += width;
    });
    bytes.truncate(at);
    fit.then_some(bytes)
}
