<?xml version="1.0" encoding="UTF-8"?>
<!-- Only pins the jars, without their own dependencies: make/vectors.mk compiles the oracle. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>kpart</groupId>
  <artifactId>oracle</artifactId>
  <version>0</version>
  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>2.8</version>
        <configuration>
          <outputDirectory>${jars}</outputDirectory>
          <artifactItems>
            <item><groupId>org.apache.kafka</groupId><artifactId>kafka-clients</artifactId><version>4.3.0</version></item>
            <item><groupId>com.azure</groupId><artifactId>azure-messaging-eventhubs</artifactId><version>5.21.5</version></item>
            <item><groupId>com.azure</groupId><artifactId>azure-core</artifactId><version>1.58.1</version></item>
            <item><groupId>org.reactivestreams</groupId><artifactId>reactive-streams</artifactId><version>1.0.4</version></item>
            <item><groupId>org.springframework.cloud</groupId><artifactId>spring-cloud-stream</artifactId><version>5.0.0</version></item>
            <item><groupId>org.springframework</groupId><artifactId>spring-beans</artifactId><version>7.0.1</version></item>
            <item><groupId>org.springframework</groupId><artifactId>spring-context</artifactId><version>7.0.1</version></item>
            <item><groupId>org.springframework</groupId><artifactId>spring-core</artifactId><version>7.0.1</version></item>
            <item><groupId>org.springframework</groupId><artifactId>spring-expression</artifactId><version>7.0.1</version></item>
            <item><groupId>org.springframework</groupId><artifactId>spring-messaging</artifactId><version>7.0.1</version></item>
            <item><groupId>com.fasterxml.jackson.core</groupId><artifactId>jackson-annotations</artifactId><version>2.20</version></item>
            <item><groupId>commons-logging</groupId><artifactId>commons-logging</artifactId><version>1.3.5</version></item>
            <item><groupId>org.slf4j</groupId><artifactId>slf4j-api</artifactId><version>1.7.36</version></item>
            <item><groupId>org.slf4j</groupId><artifactId>slf4j-nop</artifactId><version>1.7.36</version></item>
          </artifactItems>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
