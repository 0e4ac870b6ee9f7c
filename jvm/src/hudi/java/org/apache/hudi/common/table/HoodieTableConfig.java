package org.apache.hudi.common.table;

import org.apache.hudi.common.config.ConfigProperty;

/** The names of a table's properties. */
public final class HoodieTableConfig {
  public static final ConfigProperty<String> NAME = new ConfigProperty<>("hoodie.table.name");
  public static final ConfigProperty<String> DATABASE_NAME = new ConfigProperty<>("hoodie.database.name");
  public static final ConfigProperty<String> TYPE = new ConfigProperty<>("hoodie.table.type");
  public static final ConfigProperty<String> PRECOMBINE_FIELD = new ConfigProperty<>("hoodie.table.precombine.field");
  public static final ConfigProperty<String> RECORDKEY_FIELDS = new ConfigProperty<>("hoodie.table.recordkey.fields");
  public static final ConfigProperty<String> PARTITION_FIELDS = new ConfigProperty<>("hoodie.table.partition.fields");
  public static final ConfigProperty<String> CDC_ENABLED = new ConfigProperty<>("hoodie.table.cdc.enabled");
  public static final ConfigProperty<String> CDC_SUPPLEMENTAL_LOGGING_MODE =
      new ConfigProperty<>("hoodie.table.cdc.supplemental.logging.mode");

  private HoodieTableConfig() {}
}
