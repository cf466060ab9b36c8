package weir.peers;

import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.kafka.bolt.KafkaBolt;
import org.apache.storm.kafka.spout.KafkaSpout;
import org.apache.storm.kafka.spout.KafkaSpoutConfig;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.tuple.Fields;

/**
 * Usage: wordcount BROKERS APP-ID. Storm cannot write to Kafka exactly once, so this has
 * less to do than the other peers: it acks each line, and keeps its counts only in memory.
 */
public final class Main {
  private Main() {}

  public static void main(String[] args) throws Exception {
    String brokers = args[1], id = args[2];
    int cores = Runtime.getRuntime().availableProcessors();
    Properties producer = new Properties();
    producer.put("bootstrap.servers", brokers);
    producer.put("key.serializer", StringSerializer.class.getName());
    producer.put("value.serializer", ByteArraySerializer.class.getName());
    producer.put("compression.type", "lz4");
    producer.put("linger.ms", "100");
    producer.put("batch.size", "262144");

    TopologyBuilder builder = new TopologyBuilder();
    builder.setSpout("lines", new KafkaSpout<>(KafkaSpoutConfig.builder(brokers, id + "-input")
        .setProp("group.id", id).setProp("isolation.level", "read_committed").setProp("max.poll.records", 5000)
        .setOffsetCommitPeriodMs(1000).setRecordTranslator(r -> List.<Object>of(r.value()), new Fields("line")).build()));
    builder.setBolt("split", new Bolts.Split(), cores).localOrShuffleGrouping("lines");
    builder.setBolt("count", new Bolts.Count(), cores).fieldsGrouping("split", new Fields("word"));
    builder.setBolt("write", new KafkaBolt<String, byte[]>().withProducerProperties(producer).withTopicSelector(id + "-output")).globalGrouping("count");

    Config config = new Config();
    config.setMaxSpoutPending(20_000);
    config.setMessageTimeoutSecs(300); // a line that timed out would be counted twice
    // With topology.producer.batch.size above 1, some lines are never acked.
    config.put(Config.TOPOLOGY_STATS_SAMPLE_RATE, 0.001);
    config.put(Config.TOPOLOGY_DISABLE_LOADAWARE_MESSAGING, true);
    new LocalCluster().submitTopology("wordcount", config, builder.createTopology());
    Thread.currentThread().join();
  }
}
