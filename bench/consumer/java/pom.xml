<?xml version="1.0" encoding="UTF-8"?>
<!-- Only a list of jars: Confluent's parallel-consumer and the Kafka client that it asks for. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>kpart</groupId>
  <artifactId>bench-parallel-consumer</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>io.confluent.parallelconsumer</groupId>
      <artifactId>parallel-consumer-core</artifactId>
      <version>0.5.3.3</version>
    </dependency>
  </dependencies>
</project>
