<?xml version="1.0" encoding="UTF-8"?>
<!-- Only names the jars that the caller needs; javac compiles it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>powerdag</groupId>
  <artifactId>gateway-test-caller</artifactId>
  <version>0</version>

  <dependencies>
    <dependency>
      <groupId>tech.powerjob</groupId>
      <artifactId>powerjob-client</artifactId>
      <version>${powerjob.version}</version>
    </dependency>
  </dependencies>
</project>
