<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.parka</groupId>
  <artifactId>@ARTIFACT@</artifactId>
  <version>@VERSION@</version>
  <name>Parka</name>
  <description>Apache Hudi's table format and Spark API, with the engine in Rust</description>
  <licenses>
    <license>
      <name>Apache-2.0</name>
      <url>https://www.apache.org/licenses/LICENSE-2.0.txt</url>
    </license>
  </licenses>
</project>
