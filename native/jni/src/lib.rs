//! The JNI boundary: handles, error mapping, Arrow batches and callbacks into the JVM.

mod arrow;
mod cluster;
mod exports;
mod handles;
mod host;
mod java;
mod logger;
mod storage;
