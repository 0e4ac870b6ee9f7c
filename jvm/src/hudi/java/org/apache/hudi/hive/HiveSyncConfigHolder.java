package org.apache.hudi.hive;

import org.apache.hudi.common.config.ConfigProperty;

/** The names of Hive sync options. */
public final class HiveSyncConfigHolder {
  public static final ConfigProperty<String> HIVE_SYNC_ENABLED =
      new ConfigProperty<>("hoodie.datasource.hive_sync.enable");
  public static final ConfigProperty<String> HIVE_SYNC_MODE = new ConfigProperty<>("hoodie.datasource.hive_sync.mode");
  public static final ConfigProperty<String> HIVE_URL = new ConfigProperty<>("hoodie.datasource.hive_sync.jdbcurl");
  public static final ConfigProperty<String> HIVE_USER = new ConfigProperty<>("hoodie.datasource.hive_sync.username");
  public static final ConfigProperty<String> HIVE_PASS = new ConfigProperty<>("hoodie.datasource.hive_sync.password");
  public static final ConfigProperty<String> HIVE_USE_JDBC =
      new ConfigProperty<>("hoodie.datasource.hive_sync.use_jdbc");
  public static final ConfigProperty<String> METASTORE_URIS =
      new ConfigProperty<>("hoodie.datasource.hive_sync.metastore.uris");
  public static final ConfigProperty<String> HIVE_AUTO_CREATE_DATABASE =
      new ConfigProperty<>("hoodie.datasource.hive_sync.auto_create_database");
  public static final ConfigProperty<String> HIVE_SUPPORT_TIMESTAMP_TYPE =
      new ConfigProperty<>("hoodie.datasource.hive_sync.support_timestamp");

  private HiveSyncConfigHolder() {}
}
