package weir.peers;

import java.time.Duration;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.windowing.ProcessAllWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.Table;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;
import org.apache.flink.util.Collector;

final class Workloads {
  private static final TypeInformation<Tuple2<String, Long>> COUNTS = Types.TUPLE(Types.STRING, Types.LONG);
  private static final TypeInformation<Tuple2<String, byte[]>> RESULTS = Types.TUPLE(Types.STRING, Types.PRIMITIVE_ARRAY(Types.BYTE));

  private Workloads() {}

  private static DataStream<Tuple2<String, Long>> combined(DataStream<Post> posts) {
    return posts.transform("combine", COUNTS, new Combiner());
  }

  static DataStream<Tuple2<String, byte[]>> wordCount(DataStream<String> lines) {
    return combined(lines.map(line -> new Post(0, line), TypeInformation.of(Post.class)))
        .keyBy(count -> count.f0, Types.STRING)
        .reduce(Workloads::add)
        .map(count -> Tuple2.of(count.f0, Json.write(new Total(count.f0, count.f1))), RESULTS);
  }

  private static Tuple2<String, Long> add(Tuple2<String, Long> a, Tuple2<String, Long> b) {
    return Tuple2.of(a.f0, a.f1 + b.f1);
  }

  /** SQL's hopping windows share their panes, which those of DataStream do not. */
  static DataStream<Tuple2<String, byte[]>> topK(DataStream<Post> posts) {
    StreamTableEnvironment tables = StreamTableEnvironment.create(posts.getExecutionEnvironment());
    tables.getConfig().set("table.local-time-zone", "UTC").set("table.optimizer.agg-phase-strategy", "ONE_PHASE"); // Combiner is the other
    tables.createTemporaryView("counts", combined(posts),
        Schema.newBuilder().columnByMetadata("rowtime", "TIMESTAMP_LTZ(3)").watermark("rowtime", "SOURCE_WATERMARK()").build());
    Table best = tables.sqlQuery("""
        SELECT word, total, window_time FROM (
          SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY total DESC, word) AS place FROM (
            SELECT window_start, window_end, window_time, f0 AS word, SUM(f1) AS total
            FROM HOP(TABLE counts, DESCRIPTOR(rowtime), INTERVAL '%d' SECOND, INTERVAL '%d' SECOND)
            GROUP BY window_start, window_end, window_time, f0))
        WHERE place <= %d""".formatted(Ranking.HOP / 1000, Ranking.WINDOW / 1000, Ranking.K));
    return tables.toDataStream(best).windowAll(TumblingEventTimeWindows.of(Duration.ofMillis(Ranking.HOP))).process(new Rank(), RESULTS);
  }

  /** Gathers a window's rows into one record. */
  private static final class Rank extends ProcessAllWindowFunction<Row, Tuple2<String, byte[]>, TimeWindow> {
    @Override
    public void process(Context context, Iterable<Row> rows, Collector<Tuple2<String, byte[]>> out) {
      Ranking ranking = Ranking.from(context.window().getEnd() - Ranking.WINDOW);
      rows.forEach(row -> ranking.offer(row.getFieldAs("word"), row.<Long>getFieldAs("total")));
      out.collect(Tuple2.of(Long.toString(ranking.start()), Json.write(ranking)));
    }
  }

  static DataStream<Tuple2<String, byte[]>> bargainIndex(DataStream<Tick> ticks) {
    return ticks.keyBy(Tick::symbol, Types.STRING).flatMap(new FindBargains(), RESULTS);
  }

  private static final class FindBargains extends RichFlatMapFunction<Tick, Tuple2<String, byte[]>> {
    private transient ValueState<long[]> days;

    @Override
    public void open(OpenContext context) {
      days = getRuntimeContext().getState(new ValueStateDescriptor<>("days", long[].class));
    }

    @Override
    public void flatMap(Tick tick, Collector<Tuple2<String, byte[]>> out) throws Exception {
      long[] day = days.value(), changed = tick.applyTo(day);
      if (changed != null) {
        days.update(changed);
      }
      Tick.Bargain bargain = tick.bargainOn(day);
      if (bargain != null) {
        out.collect(Tuple2.of(tick.symbol(), Json.write(bargain)));
      }
    }
  }
}
