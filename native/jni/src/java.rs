//! Crossing into and out of the JVM. Exceptions become errors on the way in, and errors exceptions on the way out.

use std::any::Any;
use std::ffi::CStr;
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use bytes::Bytes;
use jni::objects::{JByteArray, JObject, JString, JThrowable};
use jni::refs::Global;
use jni::strings::JNIStr;
use jni::{AttachConfig, DEFAULT_LOCAL_FRAME_CAPACITY, EnvUnowned, JValueOwned, JavaVM};
use parka_engine::{Error, ErrorKind, Result};
use serde_json::Value;

/// A JVM object that outlives the call which passed it.
pub type Object = Global<JObject<'static>>;

/// The one instance of the JVM's `Native`. Threads that Rust starts could not find its class by name.
pub static NATIVE: OnceLock<Object> = OnceLock::new();

/// Calls a JVM method: `call!(jvm, object, name(argument => type, ..) -> type)`.
macro_rules! call {
    ($jvm:expr, $object:expr, $name:ident($($argument:expr => $type:tt),*) -> $result:tt) => {{
        let arguments = [$(jni::JValue::from($argument)),*];
        let name = const { $crate::java::method_name(concat!(stringify!($name), "\0")) };
        $jvm.call_method($object, name, jni::jni_sig!(($($type),*) -> $result), &arguments)
    }};
}
pub(crate) use call;

/// Evaluated while compiling, so a bad name fails the build.
pub const fn method_name(terminated: &str) -> &JNIStr {
    let Ok(name) = CStr::from_bytes_with_nul(terminated.as_bytes()) else { panic!("a name ends with a zero") };
    JNIStr::from_cstr(name).expect("a name is ASCII")
}

/// A failure on either side of the boundary.
pub enum Fault {
    Engine(Error),
    Jni(jni::errors::Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Engine(error)
    }
}

impl From<jni::errors::Error> for Fault {
    fn from(error: jni::errors::Error) -> Self {
        Self::Jni(error)
    }
}

impl Fault {
    /// Takes over the exception that is pending on this thread, if there is one.
    fn into_error(self, jvm: &mut jni::Env) -> Error {
        let Some(throwable) = jvm.exception_occurred() else { return self.into_plain_error() };
        jvm.exception_clear();
        from_throwable(jvm, &throwable).unwrap_or_else(|fault| {
            jvm.exception_clear();
            fault.into_plain_error()
        })
    }

    fn into_plain_error(self) -> Error {
        match self {
            Self::Engine(error) => error,
            Self::Jni(error) => Error::internal(format!("a call into the JVM failed: {error}")),
        }
    }
}

/// What a callback threw. It travels through the engine as an error's source, and becomes the exception's cause.
#[derive(Debug)]
struct Thrown(Object);

impl Display for Thrown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an exception in the JVM")
    }
}

impl std::error::Error for Thrown {}

pub fn native() -> Result<&'static Object> {
    NATIVE.get().ok_or_else(|| Error::internal("the library was used before it was started"))
}

fn from_throwable(jvm: &mut jni::Env, throwable: &JObject) -> Result<Error, Fault> {
    let kind = call!(jvm, native()?, kindOf(throwable => JThrowable) -> JString)?;
    let kind: ErrorKind = serde_json::from_value(Value::String(text(jvm, kind)?)).map_err(Error::from)?;
    let message = call!(jvm, native()?, messageOf(throwable => JThrowable) -> JString)?;
    Ok(Error::new(kind, text(jvm, message)?).with_source(Thrown(jvm.new_global_ref(throwable)?)))
}

fn throw(jvm: &mut jni::Env, error: &Error) -> Result<(), Fault> {
    let mut sources = std::iter::successors(std::error::Error::source(error), |source| source.source());
    let none = JObject::null();
    let cause = sources.find_map(|source| source.downcast_ref::<Thrown>()).map_or(&none, |thrown| thrown.0.as_obj());
    let kind = jvm.new_string(format!("{:?}", error.kind()))?;
    let message = jvm.new_string(error.to_string())?;
    let made =
        call!(jvm, native()?, exception(&kind => JString, &message => JString, cause => JThrowable) -> JThrowable)?;
    let exception = jvm.cast_local::<JThrowable>(made.l()?)?;
    Ok(jvm.throw(exception)?)
}

fn from_panic(payload: &(dyn Any + Send)) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    Error::internal(format!("a fault in Parka, which is worth reporting: {}", text.unwrap_or("a panic")))
}

/// The body of every exported function. An error or a panic leaves an exception, and the JVM ignores the result.
pub fn guard<'local, T: Default>(
    mut unowned: EnvUnowned<'local>,
    body: impl FnOnce(&mut jni::Env<'local>) -> Result<T, Fault>,
) -> T {
    let outcome = unowned.with_env(|jvm| -> jni::errors::Result<T> {
        let error = match catch_unwind(AssertUnwindSafe(|| body(jvm))) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(fault)) => fault.into_error(jvm),
            Err(payload) => Fault::Engine(from_panic(&*payload)).into_error(jvm),
        };
        // `throw` reports the exception that it leaves pending as an error too, so only the outcome counts.
        let _ = throw(jvm, &error);
        Err(jni::errors::Error::JavaException)
    });
    // This policy keeps a pending exception, and throws one if there is none.
    outcome.resolve::<jni::errors::ThrowRuntimeExAndDefault>()
}

/// Calls into the JVM from any thread. A thread of Rust's is attached for the call only, so it cannot delay an exit.
pub fn callback<T>(body: impl FnOnce(&mut jni::Env) -> Result<T, Fault>) -> Result<T> {
    let config = || AttachConfig::new().scoped(true).thread_name(jni::jni_str!("parka-native"));
    let attached = |vm: JavaVM| {
        vm.attach_current_thread_with_config(config, Some(DEFAULT_LOCAL_FRAME_CAPACITY), |jvm| {
            Ok(body(jvm).map_err(|fault| fault.into_error(jvm)))
        })
    };
    JavaVM::singleton().and_then(attached).map_err(|error| Fault::Jni(error).into_plain_error())?
}

/// The value of a method that returns a `String`.
pub fn text(jvm: &mut jni::Env, value: JValueOwned) -> Result<String, Fault> {
    Ok(jvm.cast_local::<JString>(value.l()?)?.try_to_string(jvm)?)
}

/// The value of a method that returns a `byte[]`.
pub fn bytes(jvm: &mut jni::Env, value: JValueOwned) -> Result<Bytes, Fault> {
    Ok(jvm.convert_byte_array(jvm.cast_local::<JByteArray>(value.l()?)?)?.into())
}

/// Passes a copy of `content` to `body`, and lets go of it afterwards: a loop must not pile up arrays on the heap.
pub fn with_bytes<T>(
    jvm: &mut jni::Env,
    content: &[u8],
    body: impl FnOnce(&mut jni::Env, &JByteArray) -> jni::errors::Result<T>,
) -> Result<T, Fault> {
    let array = jvm.byte_array_from_slice(content)?;
    let value = body(jvm, &array)?;
    jvm.delete_local_ref(array);
    Ok(value)
}

/// A count or an index as the JVM takes it.
pub fn int(value: usize) -> Result<i32> {
    i32::try_from(value).map_err(|_| Error::internal(format!("{value} is too large for the JVM")))
}
