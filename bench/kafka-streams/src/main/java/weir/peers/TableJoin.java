package weir.peers;

import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KeyValue;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.KTable;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.kstream.Produced;
import org.apache.kafka.streams.state.KeyValueStore;

/** The sum of each region's orders, by a foreign-key join and a regrouping. */
final class TableJoin {
  public record Order(long customer, long amount) {}

  public record Customer(String region) {}

  public record Sale(String region, long amount) {}

  private TableJoin() {}

  static void build(StreamsBuilder builder, String appId, String output) {
    KTable<Long, Order> orders = table(builder, appId, "orders", json(Order.class));
    KTable<Long, Customer> customers = table(builder, appId, "customers", json(Customer.class));
    // An inner join keeps a stale row if an order changes while its customer is being deleted:
    // it drops the answer for the old version, and gets none for the new. A left join always
    // gets an answer, and a null result deletes the row.
    orders
        .leftJoin(customers, Order::customer, (order, customer) -> customer == null ? null : new Sale(customer.region(), order.amount()),
            cached("sales", Serdes.Long(), json(Sale.class)))
        .groupBy((id, sale) -> KeyValue.pair(sale.region(), sale.amount()), Grouped.with(Serdes.String(), Serdes.Long()))
        .reduce(Long::sum, (sum, amount) -> sum - amount, cached("sums", Serdes.String(), Serdes.Long()))
        .toStream()
        .to(output, Produced.with(Serdes.String(), Serdes.Long()));
  }

  private static <V> KTable<Long, V> table(StreamsBuilder builder, String appId, String name, Serde<V> values) {
    return builder.table(appId + "-" + name, Consumed.with(Serdes.Long(), values), cached(name, Serdes.Long(), values));
  }

  private static <K, V> Materialized<K, V, KeyValueStore<Bytes, byte[]>> cached(String name, Serde<K> keys, Serde<V> values) {
    return Materialized.<K, V, KeyValueStore<Bytes, byte[]>>as(name).withKeySerde(keys).withValueSerde(values).withCachingEnabled();
  }

  private static <T> Serde<T> json(Class<T> type) {
    return Serdes.serdeFrom(
        (topic, value) -> value == null ? null : Json.write(value),
        (topic, bytes) -> bytes == null ? null : Json.read(bytes, type));
  }
}
