package org.apache.hudi.sync.common;

import org.apache.hudi.common.config.ConfigProperty;

/** The names of options that every catalog sync has. */
public final class HoodieSyncConfig {
  public static final ConfigProperty<String> META_SYNC_ENABLED =
      new ConfigProperty<>("hoodie.datasource.meta.sync.enable");
  public static final ConfigProperty<String> META_SYNC_DATABASE_NAME =
      new ConfigProperty<>("hoodie.datasource.hive_sync.database");
  public static final ConfigProperty<String> META_SYNC_TABLE_NAME =
      new ConfigProperty<>("hoodie.datasource.hive_sync.table");
  public static final ConfigProperty<String> META_SYNC_PARTITION_FIELDS =
      new ConfigProperty<>("hoodie.datasource.hive_sync.partition_fields");
  public static final ConfigProperty<String> META_SYNC_PARTITION_EXTRACTOR_CLASS =
      new ConfigProperty<>("hoodie.datasource.hive_sync.partition_extractor_class");

  private HoodieSyncConfig() {}
}
