package weir.peers;

import java.nio.ByteBuffer;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

final class Workloads {
  static final Serde<byte[]> BYTES = Serdes.ByteArray();

  private Workloads() {}

  /** A processor with one store. */
  abstract static class Stateful<K, V, KOut, VOut, SK, SV> extends ContextualProcessor<K, V, KOut, VOut> {
    private final String name;
    KeyValueStore<SK, SV> store;

    Stateful(String name) {
      this.name = name;
    }

    @Override
    public void init(ProcessorContext<KOut, VOut> context) {
      super.init(context);
      store = context.getStateStore(name);
    }
  }

  static <K, V> void addStore(StreamsBuilder builder, String name, Serde<K> keys, Serde<V> values) {
    builder.addStateStore(Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore(name), keys, values).withCachingEnabled());
  }

  static void wordCount(StreamsBuilder builder, String input, String output) {
    builder.stream(input, Consumed.with(BYTES, Serdes.String()))
        .flatMapValues(line -> Words.of(line))
        .map((key, word) -> KeyValue.pair(word, new byte[0]))
        .groupByKey(Grouped.with(Serdes.String(), BYTES))
        .count()
        .toStream()
        .mapValues((word, count) -> Json.write(new Total(word, count)))
        .to(output, Produced.with(Serdes.String(), BYTES));
  }

  static void bargainIndex(StreamsBuilder builder, String input, String output) {
    addStore(builder, "days", Serdes.String(), BYTES);
    builder.stream(input, Consumed.with(Serdes.String(), BYTES))
        .process(FindBargains::new, "days")
        .to(output, Produced.with(Serdes.String(), BYTES));
  }

  private static final class FindBargains extends Stateful<String, byte[], String, byte[], String, byte[]> {
    FindBargains() {
      super("days");
    }

    @Override
    public void process(Record<String, byte[]> record) {
      Tick tick = Json.read(record.value(), Tick.class);
      byte[] stored = store.get(record.key());
      long[] day = null;
      if (stored != null) {
        day = new long[3];
        ByteBuffer.wrap(stored).asLongBuffer().get(day);
      }
      long[] changed = tick.applyTo(day);
      if (changed != null) {
        ByteBuffer bytes = ByteBuffer.allocate(3 * Long.BYTES);
        bytes.asLongBuffer().put(changed);
        store.put(record.key(), bytes.array());
      }
      Tick.Bargain bargain = tick.bargainOn(day);
      if (bargain != null) {
        context().forward(record.withValue(Json.write(bargain)));
      }
    }
  }

  static void bigState(StreamsBuilder builder, String input, String output) {
    addStore(builder, "blobs", Serdes.Long(), BYTES);
    builder.stream(input, Consumed.with(Serdes.Long(), BYTES))
        .process(Update::new, "blobs")
        .to(output, Produced.with(Serdes.Long(), Serdes.Integer()));
  }

  private static final class Update extends Stateful<Long, byte[], Long, Integer, Long, byte[]> {
    Update() {
      super("blobs");
    }

    @Override
    public void process(Record<Long, byte[]> record) {
      byte[] stored = store.get(record.key()), blob = record.value().clone();
      int updates = 1;
      if (stored != null) {
        updates += ByteBuffer.wrap(stored).getInt();
        for (int i = 0; i < blob.length; i++) {
          blob[i] ^= stored[i];
        }
      }
      store.put(record.key(), ByteBuffer.wrap(blob).putInt(updates).array());
      context().forward(record.withValue(updates));
    }
  }
}
