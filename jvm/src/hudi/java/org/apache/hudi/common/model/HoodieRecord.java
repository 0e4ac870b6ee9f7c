package org.apache.hudi.common.model;

import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** The names of the meta columns, and a row that the quickstart's generator made. */
public final class HoodieRecord<T> {
  public static final String COMMIT_TIME_METADATA_FIELD = "_hoodie_commit_time";
  public static final String COMMIT_SEQNO_METADATA_FIELD = "_hoodie_commit_seqno";
  public static final String RECORD_KEY_METADATA_FIELD = "_hoodie_record_key";
  public static final String PARTITION_PATH_METADATA_FIELD = "_hoodie_partition_path";
  public static final String FILENAME_METADATA_FIELD = "_hoodie_file_name";
  public static final String HOODIE_IS_DELETED_FIELD = "_hoodie_is_deleted";

  public static final List<String> HOODIE_META_COLUMNS =
      Collections.unmodifiableList(
          Arrays.asList(
              COMMIT_TIME_METADATA_FIELD,
              COMMIT_SEQNO_METADATA_FIELD,
              RECORD_KEY_METADATA_FIELD,
              PARTITION_PATH_METADATA_FIELD,
              FILENAME_METADATA_FIELD));

  private final String recordKey;
  private final String partitionPath;
  private final T data;

  public HoodieRecord(String recordKey, String partitionPath, T data) {
    this.recordKey = recordKey;
    this.partitionPath = partitionPath;
    this.data = data;
  }

  public String getRecordKey() {
    return recordKey;
  }

  public String getPartitionPath() {
    return partitionPath;
  }

  public T getData() {
    return data;
  }
}
