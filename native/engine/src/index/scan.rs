//! Sends stored keys to the tasks that have the incoming keys of the same hash.

use std::sync::Arc;

use arrow_array::builder::{BooleanBuilder, StringBuilder, UInt64Builder};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Note, Numbered};
use crate::flow::{Outbox, Worker, pack, wire};
use crate::slice::SliceReader;
use crate::{Env, Result};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ScanKeys {
    pub(super) reader: SliceReader,
    pub(super) lookups: usize,
}

impl ScanKeys {
    pub fn start(self, env: Env) -> Box<dyn Worker> {
        Box::new(Scanner { spec: self, env, slices: Vec::new() })
    }
}

struct Scanner {
    spec: ScanKeys,
    env: Env,
    slices: Vec<Numbered>,
}

impl Worker for Scanner {
    fn message(&mut self, _feed: usize, body: Bytes, _out: &mut Outbox) -> Result<()> {
        if let (Note::Slices(slices), _) = wire::decode(&body)? {
            self.slices.extend(slices);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Outbox) -> Result<bool> {
        let Some(Numbered { number, scope, slice }) = self.slices.pop() else { return Ok(false) };
        let lookups = self.spec.lookups;
        let mut shares: Vec<(StringBuilder, UInt64Builder, BooleanBuilder)> = Vec::new();
        shares.resize_with(lookups, Default::default);
        self.spec.reader.for_each_key(&self.env, &slice, |key, position, live| {
            let share = &mut shares[pack::place_of(key.as_bytes(), lookups as u64) as usize];
            share.0.append_value(key);
            share.1.append_value(position.to_bits());
            share.2.append_value(live);
        })?;
        for (task, (keys, positions, live)) in shares.iter_mut().enumerate() {
            let rows = wire::columns([Arc::new(keys.finish()), Arc::new(positions.finish()), Arc::new(live.finish())])?;
            if rows.num_rows() > 0 {
                out.send(task, wire::encode(&Note::Stored { slice: number, scope }, &rows)?);
            }
        }
        Ok(true)
    }
}
