<?xml version="1.0" encoding="UTF-8"?>
<!-- Only names the jars that the test app needs; javac compiles it. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>powerdag</groupId>
  <artifactId>gateway-test-app</artifactId>
  <version>0</version>

  <dependencies>
    <dependency>
      <groupId>tech.powerjob</groupId>
      <artifactId>powerjob-worker</artifactId>
      <version>${powerjob.version}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
