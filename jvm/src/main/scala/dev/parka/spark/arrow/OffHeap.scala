package dev.parka.spark.arrow

import org.apache.spark.TaskContext
import org.apache.spark.unsafe.Platform

/** Memory that Rust can read in place. It grows on demand, and is freed when `task` ends. */
private final class OffHeap(task: TaskContext) {
  private var capacity = 256L
  private var start = Platform.allocateMemory(capacity)
  task.addTaskCompletionListener[Unit](_ => Platform.freeMemory(start))

  def address: Long = start

  /** Makes room for `size` bytes in all, keeps the content, and returns the address, which may have changed. */
  def reserve(size: Long): Long = {
    if (size > capacity) {
      val larger = size.max(capacity * 2)
      start = Platform.reallocateMemory(start, capacity, larger)
      capacity = larger
    }
    start
  }
}
