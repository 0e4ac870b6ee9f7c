package org.apache.hudi.keygen.constant;

import org.apache.hudi.common.config.ConfigProperty;

/** The names of key and partition options. */
public final class KeyGeneratorOptions {
  public static final ConfigProperty<String> RECORDKEY_FIELD_NAME =
      new ConfigProperty<>("hoodie.datasource.write.recordkey.field");
  public static final ConfigProperty<String> PARTITIONPATH_FIELD_NAME =
      new ConfigProperty<>("hoodie.datasource.write.partitionpath.field");
  public static final ConfigProperty<String> HIVE_STYLE_PARTITIONING_ENABLE =
      new ConfigProperty<>("hoodie.datasource.write.hive_style_partitioning");
  public static final ConfigProperty<String> URL_ENCODE_PARTITIONING =
      new ConfigProperty<>("hoodie.datasource.write.partitionpath.urlencode");

  private KeyGeneratorOptions() {}
}
