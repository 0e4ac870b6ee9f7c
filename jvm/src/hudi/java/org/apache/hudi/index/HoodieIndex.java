package org.apache.hudi.index;

/** Holds the values of {@code hoodie.index.type}. */
public final class HoodieIndex {
  public enum IndexType {
    SIMPLE,
    BLOOM,
    GLOBAL_SIMPLE,
    GLOBAL_BLOOM,
    BUCKET,
    RECORD_INDEX
  }

  private HoodieIndex() {}
}
