package org.apache.hudi.config;

import org.apache.hudi.common.config.ConfigProperty;

/** The names of general write options. */
public final class HoodieWriteConfig {
  public static final ConfigProperty<String> TBL_NAME = new ConfigProperty<>("hoodie.table.name");
  public static final ConfigProperty<String> PRECOMBINE_FIELD_NAME =
      new ConfigProperty<>("hoodie.datasource.write.precombine.field");
  public static final ConfigProperty<String> WRITE_PAYLOAD_CLASS_NAME =
      new ConfigProperty<>("hoodie.datasource.write.payload.class");
  public static final ConfigProperty<String> KEYGENERATOR_CLASS_NAME =
      new ConfigProperty<>("hoodie.datasource.write.keygenerator.class");
  public static final ConfigProperty<String> INSERT_PARALLELISM_VALUE =
      new ConfigProperty<>("hoodie.insert.shuffle.parallelism");
  public static final ConfigProperty<String> UPSERT_PARALLELISM_VALUE =
      new ConfigProperty<>("hoodie.upsert.shuffle.parallelism");
  public static final ConfigProperty<String> BULKINSERT_PARALLELISM_VALUE =
      new ConfigProperty<>("hoodie.bulkinsert.shuffle.parallelism");
  public static final ConfigProperty<String> DELETE_PARALLELISM_VALUE =
      new ConfigProperty<>("hoodie.delete.shuffle.parallelism");
  public static final ConfigProperty<String> BULK_INSERT_SORT_MODE =
      new ConfigProperty<>("hoodie.bulkinsert.sort.mode");
  public static final ConfigProperty<String> COMBINE_BEFORE_INSERT =
      new ConfigProperty<>("hoodie.combine.before.insert");
  public static final ConfigProperty<String> COMBINE_BEFORE_UPSERT =
      new ConfigProperty<>("hoodie.combine.before.upsert");
  public static final ConfigProperty<String> WRITE_CONCURRENCY_MODE =
      new ConfigProperty<>("hoodie.write.concurrency.mode");

  public static final String TABLE_NAME = TBL_NAME.key();
  public static final String INSERT_PARALLELISM = INSERT_PARALLELISM_VALUE.key();
  public static final String UPSERT_PARALLELISM = UPSERT_PARALLELISM_VALUE.key();
  public static final String BULKINSERT_PARALLELISM = BULKINSERT_PARALLELISM_VALUE.key();
  public static final String DELETE_PARALLELISM = DELETE_PARALLELISM_VALUE.key();

  private HoodieWriteConfig() {}
}
