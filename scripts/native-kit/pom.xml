<?xml version="1.0" encoding="UTF-8"?>
<!-- Only names the jars of GraalVM's builder, for setup.sh to fetch. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>dev.firepit</groupId>
  <artifactId>native-kit</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.graalvm.nativeimage</groupId>
      <artifactId>svm</artifactId>
      <version>${svm.version}</version>
    </dependency>
  </dependencies>
</project>
