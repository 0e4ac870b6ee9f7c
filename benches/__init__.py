"""Times Parka beside Apache Hudi, Delta Lake and Iceberg. See docs/benchmarks.md."""
