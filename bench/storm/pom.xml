<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent><groupId>com.github.weirstream</groupId><artifactId>peers</artifactId><version>0</version></parent>
  <artifactId>peers-storm</artifactId>
  <dependencies>
    <dependency><groupId>com.github.weirstream</groupId><artifactId>peers-common</artifactId><version>0</version></dependency>
    <dependency><groupId>org.apache.storm</groupId><artifactId>storm-server</artifactId><version>2.8.3</version></dependency>
    <dependency><groupId>org.apache.storm</groupId><artifactId>storm-kafka-client</artifactId><version>2.8.3</version></dependency>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka-clients</artifactId><version>4.1.0</version></dependency>
  </dependencies>
</project>
