package org.apache.hudi.hive

// Jobs name extractors with `classOf`. The engine knows them by name, so the classes do nothing.

final class MultiPartKeysValueExtractor private ()
final class NonPartitionedExtractor private ()
final class HiveStylePartitionValueExtractor private ()
final class SinglePartPartitionValueExtractor private ()
final class SlashEncodedDayPartitionValueExtractor private ()
final class SlashEncodedHourPartitionValueExtractor private ()
