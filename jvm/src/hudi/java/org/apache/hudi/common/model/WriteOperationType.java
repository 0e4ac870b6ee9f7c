package org.apache.hudi.common.model;

import java.util.Locale;

/** The values of {@code hoodie.datasource.write.operation}. */
public enum WriteOperationType {
  UPSERT,
  INSERT,
  BULK_INSERT,
  DELETE,
  DELETE_PARTITION,
  INSERT_OVERWRITE,
  INSERT_OVERWRITE_TABLE;

  public String value() {
    return name().toLowerCase(Locale.ROOT);
  }
}
