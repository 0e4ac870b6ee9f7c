package dev.parka.spark

/** A failure whose message is complete by itself. `kind` names a variant of the engine's `ErrorKind`. */
final class ParkaException(val kind: String, message: String, cause: Throwable = null)
    extends RuntimeException(message, cause)

object ParkaException {
  val InvalidInput = "InvalidInput"
  val Unsupported = "Unsupported"
  val NotFound = "NotFound"
  val AlreadyExists = "AlreadyExists"
  val Conflict = "Conflict"
  val Storage = "Storage"
  val Cancelled = "Cancelled"
  val Job = "Job"
  val Internal = "Internal"

  def invalid(message: String): ParkaException = new ParkaException(InvalidInput, message)

  def unsupported(message: String): ParkaException = new ParkaException(Unsupported, message)
}
