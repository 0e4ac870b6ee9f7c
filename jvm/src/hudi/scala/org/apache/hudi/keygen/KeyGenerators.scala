package org.apache.hudi.keygen

// Jobs name key generators with `classOf`. The engine knows them by name, so the classes do nothing.

final class SimpleKeyGenerator private ()
final class ComplexKeyGenerator private ()
final class NonpartitionedKeyGenerator private ()
final class TimestampBasedKeyGenerator private ()
final class CustomKeyGenerator private ()
final class GlobalDeleteKeyGenerator private ()
