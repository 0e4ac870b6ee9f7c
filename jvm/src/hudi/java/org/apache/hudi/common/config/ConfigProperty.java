package org.apache.hudi.common.config;

import java.io.Serializable;

/** The name of an option whose value is a {@code T}. Its default and its meaning are the engine's. */
public final class ConfigProperty<T> implements Serializable {
  private static final long serialVersionUID = 1L;

  private final String key;

  public ConfigProperty(String key) {
    this.key = key;
  }

  public String key() {
    return key;
  }
}
