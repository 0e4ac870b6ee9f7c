package org.apache.hudi.config;

import org.apache.hudi.common.config.ConfigProperty;

/** The names of compaction and file sizing options. */
public final class HoodieCompactionConfig {
  public static final ConfigProperty<String> INLINE_COMPACT = new ConfigProperty<>("hoodie.compact.inline");
  public static final ConfigProperty<String> SCHEDULE_INLINE_COMPACT =
      new ConfigProperty<>("hoodie.compact.schedule.inline");
  public static final ConfigProperty<String> INLINE_COMPACT_NUM_DELTA_COMMITS =
      new ConfigProperty<>("hoodie.compact.inline.max.delta.commits");
  public static final ConfigProperty<String> PARQUET_SMALL_FILE_LIMIT =
      new ConfigProperty<>("hoodie.parquet.small.file.limit");

  public static final String INLINE_COMPACT_PROP = INLINE_COMPACT.key();
  public static final String INLINE_COMPACT_NUM_DELTA_COMMITS_PROP = INLINE_COMPACT_NUM_DELTA_COMMITS.key();

  private HoodieCompactionConfig() {}
}
