package org.apache.hudi.hadoop.realtime

import org.apache.hudi.hadoop.HoodieParquetInputFormat

/** The same for a merge-on-read table's entry. */
class HoodieParquetRealtimeInputFormat extends HoodieParquetInputFormat
