//! The engine's view of the process and the job that it runs in.

use std::sync::Arc;
use std::time::Duration;

use jiff::tz::{Offset, TimeZone};
use jni::objects::JObject;
use parka_engine::env::{Host, SystemHost};
use parka_engine::table::CommitCache;
use parka_engine::{Env, Error, Result};

use crate::java::{Fault, Object, call, callback, text};
use crate::storage::Router;

struct JvmHost {
    caller: Object,
}

impl Host for JvmHost {
    fn now_ms(&self) -> i64 {
        SystemHost.now_ms()
    }

    fn sleep(&self, duration: Duration) {
        SystemHost.sleep(duration);
    }

    fn random(&self) -> u128 {
        SystemHost.random()
    }

    fn commit_cache(&self) -> Option<&CommitCache> {
        static CACHE: CommitCache = CommitCache::new();
        Some(&CACHE)
    }

    fn is_cancelled(&self) -> bool {
        // A JVM that cannot answer is going down.
        callback(|jvm| Ok(call!(jvm, &self.caller, isCancelled() -> boolean)?.z()?)).unwrap_or(true)
    }
}

/// `name` is a region, or a fixed offset in seconds, which needs no time zone database.
fn zone(name: &str) -> Result<TimeZone> {
    let zone = match name.parse() {
        Ok(seconds) => Offset::from_seconds(seconds).map(TimeZone::fixed),
        Err(_) => TimeZone::get(name),
    };
    zone.map_err(|error| {
        Error::unsupported(format!("the JVM's time zone `{name}` is unknown here; install `tzdata`: {error}"))
    })
}

/// The environment for one call or task, from the JVM's `Caller`.
pub fn env(jvm: &mut jni::Env, caller: &JObject) -> Result<Env, Fault> {
    let name = call!(jvm, caller, zone() -> JString)?;
    let storage = call!(jvm, caller, storage() -> JObject)?.l()?;
    Ok(Env {
        storage: Arc::new(Router::new(jvm.new_global_ref(storage)?)),
        host: Arc::new(JvmHost { caller: jvm.new_global_ref(caller)? }),
        zone: zone(&text(jvm, name)?)?,
    })
}
