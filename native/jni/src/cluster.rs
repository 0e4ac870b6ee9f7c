//! Spark as the engine's [`Cluster`], by callbacks to the JVM's `SparkCluster`.

use bytes::Bytes;
use jni::objects::{JByteArray, JObject, JObjectArray};
use parka_engine::Result;
use parka_engine::cluster::{Cluster, Input, Stage, StageId};

use crate::java::{Fault, Object, call, callback, int, with_bytes};

pub struct SparkCluster {
    object: Object,
    slots: usize,
}

impl SparkCluster {
    pub fn new(jvm: &mut jni::Env, object: &JObject) -> Result<Self, Fault> {
        let slots = call!(jvm, object, slots() -> int)?.i()? as usize;
        Ok(Self { object: jvm.new_global_ref(object)?, slots })
    }
}

fn add_input(jvm: &mut jni::Env, builder: &JObject, input: &Input) -> Result<(), Fault> {
    match input {
        Input::Source => call!(jvm, builder, addSource() -> void)?,
        Input::Kept(stage) => call!(jvm, builder, addKept(stage.0 as i32 => int) -> void)?,
        Input::Shuffled(stage) => call!(jvm, builder, addShuffled(stage.0 as i32 => int) -> void)?,
        Input::Given(tasks) => {
            for (task, bodies) in tasks.iter().enumerate() {
                let task = int(task)?;
                for body in bodies {
                    with_bytes(jvm, body, |jvm, body| {
                        call!(jvm, builder, give(task => int, body => [byte]) -> void)?.v()
                    })?;
                }
            }
            call!(jvm, builder, addGiven() -> void)?
        }
    };
    Ok(())
}

fn bodies(jvm: &mut jni::Env, tasks: &JObjectArray, task: usize) -> Result<Vec<Bytes>, Fault> {
    let bodies = tasks.get_element(jvm, task)?;
    let bodies = jvm.cast_local::<JObjectArray<JByteArray>>(bodies)?;
    (0..bodies.len(jvm)?)
        .map(|index| {
            let body = bodies.get_element(jvm, index)?;
            let copy = jvm.convert_byte_array(&body)?;
            jvm.delete_local_ref(body);
            Ok(copy.into())
        })
        .collect()
}

impl Cluster for SparkCluster {
    fn slots(&self) -> usize {
        self.slots
    }

    fn source_partitions(&self) -> Result<usize> {
        callback(|jvm| Ok(call!(jvm, &self.object, sourcePartitions() -> int)?.i()? as usize))
    }

    fn define(&self, stage: Stage) -> Result<StageId> {
        callback(|jvm| {
            let builder = call!(jvm, &self.object, newStage(int(stage.tasks)? => int) -> JObject)?.l()?;
            for input in &stage.inputs {
                add_input(jvm, &builder, input)?;
            }
            let spec = jvm.byte_array_from_slice(&stage.spec)?;
            Ok(StageId(call!(jvm, &builder, define(&spec => [byte], stage.keep => boolean) -> int)?.i()? as u32))
        })
    }

    fn collect(&self, stage: StageId, name: &str) -> Result<Vec<Vec<Bytes>>> {
        callback(|jvm| {
            let name = jvm.new_string(name)?;
            let tasks = call!(jvm, &self.object, collect(stage.0 as i32 => int, &name => JString) -> [[[byte]]])?;
            let tasks = jvm.cast_local::<JObjectArray>(tasks.l()?)?;
            (0..tasks.len(jvm)?).map(|task| jvm.with_local_frame(4, |jvm| bodies(jvm, &tasks, task))).collect()
        })
    }
}
