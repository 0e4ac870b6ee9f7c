package org.apache.hudi.config;

import org.apache.hudi.common.config.ConfigProperty;

/** The names of index options. */
public final class HoodieIndexConfig {
  public static final ConfigProperty<String> INDEX_TYPE = new ConfigProperty<>("hoodie.index.type");
  public static final ConfigProperty<String> BLOOM_INDEX_UPDATE_PARTITION_PATH_ENABLE =
      new ConfigProperty<>("hoodie.bloom.index.update.partition.path");
  public static final ConfigProperty<String> SIMPLE_INDEX_UPDATE_PARTITION_PATH_ENABLE =
      new ConfigProperty<>("hoodie.simple.index.update.partition.path");
  public static final ConfigProperty<String> BUCKET_INDEX_NUM_BUCKETS =
      new ConfigProperty<>("hoodie.bucket.index.num.buckets");
  public static final ConfigProperty<String> BUCKET_INDEX_HASH_FIELD =
      new ConfigProperty<>("hoodie.bucket.index.hash.field");

  public static final String INDEX_TYPE_PROP = INDEX_TYPE.key();
  public static final String BLOOM_INDEX_UPDATE_PARTITION_PATH = BLOOM_INDEX_UPDATE_PARTITION_PATH_ENABLE.key();

  private HoodieIndexConfig() {}
}
