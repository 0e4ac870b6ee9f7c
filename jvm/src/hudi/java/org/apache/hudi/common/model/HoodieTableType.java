package org.apache.hudi.common.model;

/** The values of {@code hoodie.datasource.write.table.type}. */
public enum HoodieTableType {
  COPY_ON_WRITE,
  MERGE_ON_READ
}
