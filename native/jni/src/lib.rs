//! The JNI boundary: handles, error mapping, Arrow batches and callbacks into the JVM.
