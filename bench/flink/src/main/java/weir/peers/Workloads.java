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
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.functions.windowing.ProcessAllWindowFunction;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

final class Workloads {
  private static final TypeInformation<Tuple2<String, Long>> COUNTS = Types.TUPLE(Types.STRING, Types.LONG);
  private static final TypeInformation<Tuple2<String, byte[]>> RESULTS = Types.TUPLE(Types.STRING, Types.PRIMITIVE_ARRAY(Types.BYTE));

  private Workloads() {}

  private static KeyedStream<Tuple2<String, Long>, String> byWord(DataStream<Post> posts) {
    return posts.transform("combine", COUNTS, new Combiner()).keyBy(count -> count.f0, Types.STRING);
  }

  static DataStream<Tuple2<String, byte[]>> wordCount(DataStream<String> lines) {
    return byWord(lines.map(line -> new Post(0, line), TypeInformation.of(Post.class)))
        .reduce(Workloads::add)
        .map(count -> Tuple2.of(count.f0, Json.write(new Total(count.f0, count.f1))), RESULTS);
  }

  private static Tuple2<String, Long> add(Tuple2<String, Long> a, Tuple2<String, Long> b) {
    return Tuple2.of(a.f0, a.f1 + b.f1);
  }

  static DataStream<Tuple2<String, byte[]>> topK(DataStream<Post> posts) {
    Duration hop = Duration.ofMillis(Ranking.HOP);
    return byWord(posts)
        .window(SlidingEventTimeWindows.of(Duration.ofMillis(Ranking.WINDOW), hop))
        .reduce(Workloads::add)
        .process(new Shortlist(), COUNTS)
        .windowAll(TumblingEventTimeWindows.of(hop))
        .process(new Rank(), RESULTS);
  }

  /** Passes on only the words that are among the best that it has seen of their window. */
  private static final class Shortlist extends ProcessFunction<Tuple2<String, Long>, Tuple2<String, Long>> {
    private transient Ranking best;

    @Override
    public void processElement(Tuple2<String, Long> count, Context context, Collector<Tuple2<String, Long>> out) {
      if (best == null || best.end() != context.timestamp() + 1) {
        best = Ranking.from(context.timestamp() + 1 - Ranking.WINDOW);
      }
      if (best.offer(count.f0, count.f1)) {
        out.collect(count);
      }
    }
  }

  private static final class Rank extends ProcessAllWindowFunction<Tuple2<String, Long>, Tuple2<String, byte[]>, TimeWindow> {
    @Override
    public void process(Context context, Iterable<Tuple2<String, Long>> counts, Collector<Tuple2<String, byte[]>> out) {
      Ranking ranking = Ranking.from(context.window().getEnd() - Ranking.WINDOW);
      counts.forEach(count -> ranking.offer(count.f0, count.f1));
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
