"""End-to-end tests: PySpark on Parka's jars, beside Apache Hudi. See docs/testing.md."""
