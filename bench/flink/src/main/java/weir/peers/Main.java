package weir.peers;

import java.nio.charset.StandardCharsets;
import java.time.Duration;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.serialization.SimpleStringSchema;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.kafka.clients.producer.ProducerRecord;

/** Usage: WORKLOAD BROKERS APP-ID STATE-DIR. State is on the heap, Flink's fastest place for it. */
public final class Main {
  private final StreamExecutionEnvironment env;
  private final String brokers, id;

  private Main(String brokers, String id, String stateDir) {
    this.brokers = brokers;
    this.id = id;
    Configuration config = new Configuration();
    config.setString("execution.checkpointing.interval", "1s");
    config.setString("execution.checkpointing.dir", "file://" + stateDir);
    config.setString("pipeline.object-reuse", "true");
    config.setString("pipeline.generic-types", "false");
    config.setString("restart-strategy.type", "none");
    config.setString("rest.bind-address", "127.0.0.1");
    env = StreamExecutionEnvironment.createLocalEnvironment(Runtime.getRuntime().availableProcessors(), config);
  }

  public static void main(String[] args) throws Exception {
    Main job = new Main(args[1], args[2], args[3]);
    job.write(switch (args[0]) {
      case "wordcount" -> Workloads.wordCount(job.read(new SimpleStringSchema(), WatermarkStrategy.noWatermarks()));
      case "topk" -> Workloads.topK(job.read(new FromJson<>(Post.class),
          WatermarkStrategy.<Post>forBoundedOutOfOrderness(Duration.ofMillis(Ranking.GRACE)).withTimestampAssigner((post, sent) -> post.ts())));
      case "bargainindex" -> Workloads.bargainIndex(job.read(new FromJson<>(Tick.class), WatermarkStrategy.noWatermarks()));
      default -> throw new IllegalArgumentException("there is no workload " + args[0]);
    });
    job.env.execute(args[2]);
  }

  private <T> DataStream<T> read(DeserializationSchema<T> values, WatermarkStrategy<T> watermarks) {
    return env.fromSource(KafkaSource.<T>builder().setBootstrapServers(brokers).setTopics(id + "-input").setGroupId(id)
        .setProperty("isolation.level", "read_committed").setValueOnlyDeserializer(values).build(), watermarks, "input");
  }

  private void write(DataStream<Tuple2<String, byte[]>> results) {
    String topic = id + "-output";
    KafkaRecordSerializationSchema<Tuple2<String, byte[]>> records =
        (result, context, time) -> new ProducerRecord<>(topic, result.f0.getBytes(StandardCharsets.UTF_8), result.f1);
    results.sinkTo(KafkaSink.<Tuple2<String, byte[]>>builder().setBootstrapServers(brokers).setRecordSerializer(records)
        .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE).setTransactionalIdPrefix(id)
        .setProperty("transaction.timeout.ms", "60000").setProperty("compression.type", "lz4")
        .setProperty("linger.ms", "100").setProperty("batch.size", "262144").build()).setParallelism(results.getParallelism());
  }

  private static final class FromJson<T> extends AbstractDeserializationSchema<T> {
    private final Class<T> type;

    FromJson(Class<T> type) {
      super(type);
      this.type = type;
    }

    @Override
    public T deserialize(byte[] bytes) {
      return Json.read(bytes, type);
    }
  }
}
