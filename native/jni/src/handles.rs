//! Objects that the JVM holds by number, so that a late or repeated call is an error and never a stray pointer.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use parka_engine::{Error, Result};

/// Shared by all tables, so that a number is never taken for one of another kind.
static NEXT: AtomicI64 = AtomicI64::new(1);

pub struct Handles<T>(Mutex<BTreeMap<i64, Arc<Mutex<T>>>>);

impl<T> Handles<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn open(&self) -> MutexGuard<'_, BTreeMap<i64, Arc<Mutex<T>>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn insert(&self, value: T) -> i64 {
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.open().insert(handle, Arc::new(Mutex::new(value)));
        handle
    }

    pub fn with<R>(&self, handle: i64, body: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        let shared = self.open().get(&handle).cloned().ok_or_else(|| Error::internal("a closed handle was used"))?;
        let mut value = shared.lock().map_err(|_| Error::internal("a handle was used after a panic"))?;
        body(&mut value)
    }

    /// Does nothing if the handle is closed already.
    pub fn close(&self, handle: i64) {
        // Dropping may call storage, so it waits until the table is unlocked.
        let removed = self.open().remove(&handle);
        drop(removed);
    }

    pub fn count(&self) -> usize {
        self.open().len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_handle_is_an_error_and_closes_again_harmlessly() {
        let handles = Handles::new();
        let handle = handles.insert(7);
        assert_eq!(handles.with(handle, |value| Ok(*value)).unwrap(), 7);
        handles.close(handle);
        handles.close(handle);
        assert!(handles.with(handle, |value| Ok(*value)).is_err());
        assert_eq!(handles.count(), 0);
    }
}
