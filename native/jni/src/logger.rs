//! Sends Parka's `log` records to slf4j.

use log::{Level, LevelFilter, Log, Metadata, Record};

use crate::java::{call, callback, native};

struct Slf4j;

impl Log for Slf4j {
    /// Other crates stay silent: `jni` logs the very calls that logging makes.
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.level() <= Level::Debug && metadata.target().starts_with("parka")
    }

    fn log(&self, record: &Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        // A line that cannot be logged must not fail a write, and there is nowhere left to report it.
        let _ = callback(|jvm| {
            let name = jvm.new_string(format!("dev.{}", record.target().replace("::", ".").replacen('_', ".", 1)))?;
            let message = jvm.new_string(record.args().to_string())?;
            call!(jvm, native()?, log(record.level() as i32 => int, &name => JString, &message => JString) -> void)?;
            Ok(())
        });
    }

    fn flush(&self) {}
}

pub fn install(debug: bool) {
    if log::set_logger(&Slf4j).is_ok() {
        log::set_max_level(if debug { LevelFilter::Debug } else { LevelFilter::Info });
    }
}
