package weir.peers;

import static weir.peers.Workloads.BYTES;

import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.kstream.Repartitioned;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueIterator;

/** Counts in panes, since the DSL's hopping windows would update five entries for each word. */
final class TopK {
  private static final int PARTITIONS = 4;

  private TopK() {}

  static void build(StreamsBuilder builder, String input, String output) {
    Workloads.addStore(builder, "panes", Serdes.String(), Serdes.Long());
    Workloads.addStore(builder, "rankings", Serdes.Long(), BYTES);
    builder.stream(input, Consumed.with(BYTES, BYTES))
        .process(Split::new)
        .repartition(Repartitioned.with(Serdes.String(), BYTES).withNumberOfPartitions(PARTITIONS))
        .process(Count::new, "panes")
        .repartition(Repartitioned.with(Serdes.Long(), BYTES).withNumberOfPartitions(1))
        .process(Merge::new, "rankings")
        .to(output, Produced.with(Serdes.String(), BYTES));
  }

  private static final class Split implements Processor<byte[], byte[], String, byte[]> {
    private static final byte[] NOTHING = {};
    private ProcessorContext<String, byte[]> context;

    @Override
    public void init(ProcessorContext<String, byte[]> context) {
      this.context = context;
    }

    @Override
    public void process(Record<byte[], byte[]> record) {
      Post post = Json.read(record.value(), Post.class);
      for (String word : Words.of(post.text())) {
        context.forward(new Record<>(word, NOTHING, post.ts()));
      }
    }
  }

  /** A key is a pane's start, in 13 digits, and a word. */
  private static final class Count extends Workloads.Stateful<String, byte[], Long, byte[], String, Long> {
    private static final int DIGITS = 13;
    private static final String NEXT_WINDOW = "next";
    private Long next;

    Count() {
      super("panes");
    }

    @Override
    public void process(Record<String, byte[]> record) {
      long pane = record.timestamp() - record.timestamp() % Ranking.HOP, first = pane - Ranking.WINDOW + Ranking.HOP;
      String key = pane + record.key();
      Long count = store.get(key);
      store.put(key, count == null ? 1 : count + 1);
      if (next == null) {
        next = store.get(NEXT_WINDOW);
      }
      if (next == null || first < next) { // the load has no late records
        store.put(NEXT_WINDOW, next = first);
      }
      while (context().currentStreamTimeMs() >= next + Ranking.WINDOW + Ranking.GRACE) {
        context().forward(new Record<>(next, Json.write(close(next)), record.timestamp()));
        store.put(NEXT_WINDOW, next += Ranking.HOP);
      }
    }

    private Ranking close(long start) {
      Map<String, Long> counts = new HashMap<>();
      String oldest = Long.toString(start);
      try (KeyValueIterator<String, Long> rows = store.range(oldest, Long.toString(start + Ranking.WINDOW))) {
        while (rows.hasNext()) {
          KeyValue<String, Long> row = rows.next();
          counts.merge(row.key.substring(DIGITS), row.value, Long::sum);
          if (row.key.startsWith(oldest)) {
            store.put(row.key, null);
          }
        }
      }
      Ranking ranking = Ranking.from(start);
      counts.forEach(ranking::offer);
      return ranking;
    }
  }

  private static final class Merge extends Workloads.Stateful<Long, byte[], String, byte[], Long, byte[]> {
    record Partial(int parts, Ranking ranking) {}

    Merge() {
      super("rankings");
    }

    @Override
    public void process(Record<Long, byte[]> record) {
      byte[] stored = store.get(record.key());
      Partial before = stored == null ? new Partial(0, Ranking.from(record.key())) : Json.read(stored, Partial.class);
      for (Total total : Json.read(record.value(), Ranking.class).top()) {
        before.ranking().offer(total.word(), total.count());
      }
      if (before.parts() + 1 < PARTITIONS) {
        store.put(record.key(), Json.write(new Partial(before.parts() + 1, before.ranking())));
      } else {
        store.put(record.key(), null);
        context().forward(record.withKey(record.key().toString()).withValue(Json.write(before.ranking())));
      }
    }
  }
}
