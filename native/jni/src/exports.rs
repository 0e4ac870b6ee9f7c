//! The native methods of `dev.parka.spark.bridge.Native`, which describes them.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_array::ffi::FFI_ArrowArray;
use arrow_schema::SchemaRef;
use jni::EnvUnowned;
use jni::objects::{JByteArray, JObject, JString};
use jni::sys::{jboolean, jint, jlong};
use parka_engine::cluster::{Attempt, Cluster, Message, Task};
use parka_engine::schema::spark;
use parka_engine::{Env, Result, api};

use crate::arrow::export::Export;
use crate::arrow::{columns, rows};
use crate::cluster::SparkCluster;
use crate::handles::Handles;
use crate::java::{Fault, NATIVE, call, guard, int, with_bytes};
use crate::{host, logger};

struct OpenTask {
    env: Env,
    task: Box<dyn Task>,
    /// The schema of the DataFrame's rows.
    schema: SchemaRef,
}

impl OpenTask {
    fn rows(&mut self, convert: impl FnOnce(&SchemaRef) -> Result<RecordBatch>) -> Result<Vec<Message>> {
        self.task.rows(convert(&self.schema)?)
    }
}

static TASKS: Handles<OpenTask> = Handles::new();
static SCANS: Handles<Export> = Handles::new();

fn arrow_schema(jvm: &jni::Env, json: &JString) -> Result<SchemaRef, Fault> {
    Ok(Arc::new(spark::to_arrow(&json.try_to_string(jvm)?)?))
}

/// Runs one step of a task, and hands its messages to the JVM's `Outbox`.
fn step(
    jvm: &mut jni::Env,
    handle: jlong,
    outbox: &JObject,
    body: impl FnOnce(&mut OpenTask) -> Result<Vec<Message>>,
) -> Result<(), Fault> {
    for Message { to, body } in TASKS.with(handle, |open| open.env.check_cancelled().and_then(|()| body(open)))? {
        with_bytes(jvm, &body, |jvm, body| call!(jvm, outbox, send(to => int, body => [byte]) -> void)?.v())?;
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_start<'a>(
    jvm: EnvUnowned<'a>,
    this: JObject<'a>,
    debug: jboolean,
) -> JString<'a> {
    guard(jvm, |jvm| {
        let this = jvm.new_global_ref(this)?;
        NATIVE.get_or_init(|| this);
        logger::install(debug);
        Ok(jvm.new_string(env!("PARKA_BUILD_ID"))?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_call<'a>(
    jvm: EnvUnowned<'a>,
    _: JObject<'a>,
    caller: JObject<'a>,
    cluster: JObject<'a>,
    request: JByteArray<'a>,
) -> JByteArray<'a> {
    guard(jvm, |jvm| {
        let env = host::env(jvm, &caller)?;
        let cluster = (!cluster.is_null()).then(|| SparkCluster::new(jvm, &cluster)).transpose()?;
        let cluster = cluster.as_ref().map(|cluster| cluster as &dyn Cluster);
        let response = api::call(&env, cluster, &jvm.convert_byte_array(request)?)?;
        Ok(jvm.byte_array_from_slice(&response)?)
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_openTask<'a>(
    jvm: EnvUnowned<'a>,
    _: JObject<'a>,
    caller: JObject<'a>,
    spec: JByteArray<'a>,
    schema: JString<'a>,
    index: jint,
    stage: jint,
    id: jlong,
    threads: jint,
) -> jlong {
    guard(jvm, |jvm| {
        let env = host::env(jvm, &caller)?;
        let schema = arrow_schema(jvm, &schema)?;
        let attempt = Attempt { index: index as u32, stage: stage as u32, id: id as u64, threads: threads as usize };
        let task = parka_engine::task::open(env.clone(), &jvm.convert_byte_array(spec)?, attempt)?;
        Ok(TASKS.insert(OpenTask { env, task, schema }))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_takeColumns<'a>(
    jvm: EnvUnowned<'a>,
    _: JObject<'a>,
    handle: jlong,
    address: jlong,
    outbox: JObject<'a>,
) {
    let convert = |schema: &SchemaRef| {
        // SAFETY: the JVM's `ColumnBatches` lends an array of the task's schema at this address, until we return.
        unsafe { columns::to_batch(&*std::ptr::with_exposed_provenance::<FFI_ArrowArray>(address as usize), schema) }
    };
    guard(jvm, |jvm| step(jvm, handle, &outbox, |open| open.rows(convert)));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_takeRows<'a>(
    jvm: EnvUnowned<'a>,
    _: JObject<'a>,
    handle: jlong,
    address: jlong,
    size: jint,
    outbox: JObject<'a>,
) {
    // SAFETY: the JVM's `RowBatches` lends `size` initialised bytes at this address, until we return.
    let buffer =
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address as usize), size as usize) };
    guard(jvm, |jvm| step(jvm, handle, &outbox, |open| open.rows(|schema| rows::to_batch(buffer, schema))));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_takeMessage<'a>(
    jvm: EnvUnowned<'a>,
    _: JObject<'a>,
    handle: jlong,
    input: jint,
    body: JByteArray<'a>,
    outbox: JObject<'a>,
) {
    guard(jvm, |jvm| {
        let body = jvm.convert_byte_array(body)?.into();
        step(jvm, handle, &outbox, |open| open.task.message(input as usize, body))
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_finish<'a>(
    jvm: EnvUnowned<'a>,
    _: JObject<'a>,
    handle: jlong,
    outbox: JObject<'a>,
) {
    guard(jvm, |jvm| step(jvm, handle, &outbox, |open| open.task.finish()));
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_openScan<'a>(
    jvm: EnvUnowned<'a>,
    _: JObject<'a>,
    caller: JObject<'a>,
    request: JByteArray<'a>,
    schema: JString<'a>,
) -> jlong {
    guard(jvm, |jvm| {
        let env = host::env(jvm, &caller)?;
        let fields = arrow_schema(jvm, &schema)?.fields().clone();
        let batches = api::scan(&env, &jvm.convert_byte_array(request)?)?;
        Ok(SCANS.insert(Export::new(env, batches, fields)))
    })
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_nextBatch<'a>(
    jvm: EnvUnowned<'a>,
    _: JObject<'a>,
    handle: jlong,
) -> jlong {
    guard(jvm, |_| Ok(SCANS.with(handle, Export::advance)? as jlong))
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_close<'a>(jvm: EnvUnowned<'a>, _: JObject<'a>, handle: jlong) {
    guard(jvm, |_| {
        TASKS.close(handle);
        SCANS.close(handle);
        Ok(())
    });
}

#[unsafe(no_mangle)]
extern "system" fn Java_dev_parka_spark_bridge_Native_openHandles<'a>(jvm: EnvUnowned<'a>, _: JObject<'a>) -> jint {
    guard(jvm, |_| Ok(int(TASKS.count() + SCANS.count())?))
}
