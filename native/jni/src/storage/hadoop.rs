//! Storage by callbacks to the JVM's `HadoopStorage`.

use std::io::{self, BufWriter, Write};
use std::ops::Range;

use bytes::Bytes;
use jni::JValueOwned;
use jni::objects::JString;
use parka_engine::Result;
use parka_engine::error::Context;
use parka_engine::storage::{Download, Entry, Storage, Upload};

use crate::java::{Fault, Object, bytes, call, callback, int, with_bytes};

/// The most that one call moves, so that a large file never makes a large array on the JVM's heap.
const CHUNK: usize = 8 << 20;

/// Small writes are gathered up to this size before they cross.
const WRITE_BUFFER: usize = 256 << 10;

pub struct HadoopStorage(Object);

/// Runs a callback about `path`, and names the action and the path if it fails.
fn on<T>(action: &str, path: &str, body: impl FnOnce(&mut jni::Env, &JString) -> Result<T, Fault>) -> Result<T> {
    callback(|jvm| {
        let path = jvm.new_string(path)?;
        body(jvm, &path)
    })
    .context(|| format!("cannot {action} {path}"))
}

fn entries(jvm: &mut jni::Env, json: JValueOwned) -> Result<Vec<Entry>, Fault> {
    let rows: Vec<(String, bool, u64, i64)> =
        serde_json::from_slice(&bytes(jvm, json)?).map_err(parka_engine::Error::from)?;
    Ok(rows.into_iter().map(|(name, is_dir, size, modified_ms)| Entry { name, is_dir, size, modified_ms }).collect())
}

impl HadoopStorage {
    pub fn new(object: Object) -> Self {
        Self(object)
    }

    fn remove(&self, path: &str, recursive: bool) -> Result<()> {
        on("delete", path, |jvm, path| {
            Ok(call!(jvm, &self.0, delete(path => JString, recursive => boolean) -> void)?.v()?)
        })
    }

    fn create_empty(&self, path: &str, overwrite: bool) -> Result<()> {
        on("create", path, |jvm, path| {
            Ok(call!(jvm, &self.0, createEmpty(path => JString, overwrite => boolean) -> void)?.v()?)
        })
    }
}

impl Storage for HadoopStorage {
    fn list(&self, dir: &str) -> Result<Vec<Entry>> {
        on("list", dir, |jvm, dir| {
            let json = call!(jvm, &self.0, list(dir => JString) -> [byte])?;
            entries(jvm, json)
        })
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        on("look up", path, |jvm, path| {
            let json = call!(jvm, &self.0, stat(path => JString) -> [byte])?;
            Ok(entries(jvm, json)?.pop())
        })
    }

    fn read(&self, path: &str) -> Result<Bytes> {
        on("read", path, |jvm, path| {
            let content = call!(jvm, &self.0, read(path => JString) -> [byte])?;
            bytes(jvm, content)
        })
    }

    fn open(&self, path: &str, _size: u64) -> Result<Box<dyn Download>> {
        let object = on("open", path, |jvm, path| {
            let object = call!(jvm, &self.0, open(path => JString) -> JObject)?.l()?;
            Ok(jvm.new_global_ref(object)?)
        })?;
        Ok(Box::new(Stream { object, path: path.to_owned() }))
    }

    fn put(&self, path: &str, content: &[u8]) -> Result<()> {
        on("write", path, |jvm, path| {
            with_bytes(jvm, content, |jvm, content| {
                call!(jvm, &self.0, put(path => JString, content => [byte]) -> void)?.v()
            })
        })
    }

    fn touch(&self, path: &str) -> Result<()> {
        self.create_empty(path, true)
    }

    fn create_new(&self, path: &str) -> Result<()> {
        self.create_empty(path, false)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        let object = on("create", path, |jvm, path| {
            let object = call!(jvm, &self.0, create(path => JString) -> JObject)?.l()?;
            Ok(jvm.new_global_ref(object)?)
        })?;
        Ok(Box::new(Buffered(BufWriter::with_capacity(WRITE_BUFFER, Stream { object, path: path.to_owned() }))))
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.remove(path, false)
    }

    fn delete_dir(&self, dir: &str) -> Result<()> {
        self.remove(dir, true)
    }
}

/// The JVM's `Download` or `Upload`.
struct Stream {
    object: Object,
    path: String,
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Err(error) = callback(|jvm| Ok(call!(jvm, &self.object, release() -> void)?.v()?)) {
            log::warn!("cannot close {}: {error}", self.path);
        }
    }
}

impl Download for Stream {
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let chunks = range.clone().step_by(CHUNK).map(|start| {
            let length = int(CHUNK.min((range.end - start) as usize))?;
            callback(|jvm| {
                let chunk = call!(jvm, &self.object, read(start as i64 => long, length => int) -> [byte])?;
                bytes(jvm, chunk)
            })
        });
        let mut chunks = chunks.collect::<Result<Vec<Bytes>>>().context(|| format!("cannot read {}", self.path))?;
        Ok(if chunks.len() == 1 { chunks.remove(0) } else { chunks.concat().into() })
    }
}

impl Write for Stream {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        let chunk = &content[..content.len().min(CHUNK)];
        callback(|jvm| {
            with_bytes(jvm, chunk, |jvm, chunk| call!(jvm, &self.object, write(chunk => [byte]) -> void)?.v())
        })
        .context(|| format!("cannot write {}", self.path))?;
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Buffered(BufWriter<Stream>);

impl Write for Buffered {
    fn write(&mut self, content: &[u8]) -> io::Result<usize> {
        self.0.write(content)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Upload for Buffered {
    fn finish(mut self: Box<Self>) -> Result<()> {
        self.flush()?;
        let stream = self.0.get_ref();
        callback(|jvm| Ok(call!(jvm, &stream.object, finish() -> void)?.v()?))
            .context(|| format!("cannot write {}", stream.path))
    }
}
