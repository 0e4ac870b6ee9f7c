package org.apache.hudi.common.model

// Jobs name payloads with `classOf`. The engine knows them by name, so the classes do nothing.

final class DefaultHoodieRecordPayload private ()
final class EventTimeAvroPayload private ()
final class OverwriteWithLatestAvroPayload private ()
final class OverwriteNonDefaultsWithLatestAvroPayload private ()
final class PartialUpdateAvroPayload private ()
final class AWSDmsAvroPayload private ()
final class EmptyHoodieRecordPayload private ()
