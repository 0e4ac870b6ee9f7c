package org.apache.hudi.config;

import org.apache.hudi.common.config.ConfigProperty;

/** The names of cleaning options. */
public final class HoodieCleanConfig {
  public static final ConfigProperty<String> AUTO_CLEAN = new ConfigProperty<>("hoodie.clean.automatic");
  public static final ConfigProperty<String> ASYNC_CLEAN = new ConfigProperty<>("hoodie.clean.async");
  public static final ConfigProperty<String> CLEANER_POLICY = new ConfigProperty<>("hoodie.cleaner.policy");
  public static final ConfigProperty<String> CLEANER_COMMITS_RETAINED =
      new ConfigProperty<>("hoodie.cleaner.commits.retained");
  public static final ConfigProperty<String> CLEANER_HOURS_RETAINED =
      new ConfigProperty<>("hoodie.cleaner.hours.retained");
  public static final ConfigProperty<String> CLEANER_FILE_VERSIONS_RETAINED =
      new ConfigProperty<>("hoodie.cleaner.fileversions.retained");

  private HoodieCleanConfig() {}
}
