//! Hudi's `FileSystemBasedLockProvider`: one file, created exclusively. It is taken only by the holder of Parka's lock.

use super::or_warn;
use super::settings::Settings;
use crate::{Env, Error, ErrorKind, Result};

pub(super) struct HudiLock {
    env: Env,
    path: String,
    content: String,
}

impl HudiLock {
    /// `None` if the job names no such lock. `storage_ms` is the present time on the storage's clock.
    pub fn acquire(
        env: &Env,
        base: &str,
        settings: &Settings,
        id: &str,
        storage_ms: i64,
        deadline_ms: i64,
    ) -> Result<Option<Self>> {
        let Some(path) = &settings.hudi_lock else { return Ok(None) };
        let skew_ms = storage_ms - env.host.now_ms();
        let is_expired = |modified_ms: i64| {
            settings.hudi_lock_expiry_ms.is_some_and(|limit| env.host.now_ms() + skew_ms - modified_ms > limit)
        };
        // Hudi goes by the file's existence alone. Parka signs it, so that the successor of a dead holder can delete it.
        // Several tables can share the file, and only this table's other holders are known to be gone.
        let signature = format!("Parka, for {base}, claim ");
        for round in 0.. {
            match env.storage.create_new(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
                Ok(()) => {
                    let content = format!("{signature}{id}");
                    let signed = env.storage.put(path, content.as_bytes());
                    signed.inspect_err(|_| or_warn(env.storage.delete(path), "release Hudi's lock"))?;
                    return Ok(Some(Self { env: env.clone(), path: path.clone(), content }));
                }
            }
            if content_of(env, path)?.starts_with(signature.as_bytes())
                || env.storage.stat(path)?.is_some_and(|file| is_expired(file.modified_ms))
            {
                env.storage.delete(path)?;
            } else if env.host.now_ms() > deadline_ms {
                break;
            } else {
                settings.pace.pause(env, round)?;
            }
        }
        let advice = "if its holder has died, delete that file or set `hoodie.write.lock.filesystem.expire`";
        Err(Error::new(ErrorKind::Storage, format!("Hudi's lock {path} is still held; {advice}")))
    }

    fn release(&self) -> Result<()> {
        if content_of(&self.env, &self.path)? == self.content { self.env.storage.delete(&self.path) } else { Ok(()) }
    }
}

fn content_of(env: &Env, path: &str) -> Result<bytes::Bytes> {
    env.storage.read(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok("".into()) } else { Err(error) })
}

impl Drop for HudiLock {
    fn drop(&mut self) {
        or_warn(self.release(), "release Hudi's lock");
    }
}
