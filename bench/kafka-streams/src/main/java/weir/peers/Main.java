package weir.peers;

import java.util.Properties;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;

/** Usage: WORKLOAD BROKERS APP-ID STATE-DIR [PROPERTY=VALUE...] */
public final class Main {
  private Main() {}

  public static void main(String[] args) {
    Properties config = new Properties();
    config.put("bootstrap.servers", args[1]);
    config.put("application.id", args[2]);
    config.put("state.dir", args[3]);
    config.put("processing.guarantee", "exactly_once_v2");
    config.put("num.stream.threads", Runtime.getRuntime().availableProcessors());
    config.put("statestore.cache.max.bytes", 64 << 20);
    config.put("group.instance.id", "one");
    config.put("producer.compression.type", "lz4");
    config.put("producer.batch.size", 256 << 10);
    config.put("producer.transaction.timeout.ms", 60_000);
    for (int i = 4; i < args.length; i++) {
      String[] property = args[i].split("=", 2);
      config.put(property[0], property[1]);
    }

    StreamsBuilder builder = new StreamsBuilder();
    String input = args[2] + "-input", output = args[2] + "-output";
    switch (args[0]) {
      case "wordcount" -> Workloads.wordCount(builder, input, output);
      case "topk" -> TopK.build(builder, input, output);
      case "bargainindex" -> Workloads.bargainIndex(builder, input, output);
      case "bigstate" -> Workloads.bigState(builder, input, output);
      case "tablejoin" -> TableJoin.build(builder, args[2], output);
      default -> throw new IllegalArgumentException("there is no workload " + args[0]);
    }
    KafkaStreams streams = new KafkaStreams(builder.build(config), config);
    streams.setUncaughtExceptionHandler(failure -> {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    });
    streams.start();
  }
}
