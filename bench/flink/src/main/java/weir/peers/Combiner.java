package weir.peers;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Counts words before the shuffle, as Flink SQL's local aggregation does. It needs no
 * state, since it is emptied ahead of each checkpoint's barrier.
 */
final class Combiner extends AbstractStreamOperator<Tuple2<String, Long>> implements OneInputStreamOperator<Post, Tuple2<String, Long>> {
  private final TreeMap<Long, Map<String, long[]>> panes = new TreeMap<>();

  @Override
  public void processElement(StreamRecord<Post> record) {
    Map<String, long[]> counts = panes.computeIfAbsent(record.getValue().pane(), pane -> new HashMap<>());
    for (String word : Words.of(record.getValue().text())) {
      counts.computeIfAbsent(word, w -> new long[1])[0]++;
    }
  }

  @Override
  public void processWatermark(Watermark watermark) throws Exception {
    flushUpTo(watermark.getTimestamp());
    super.processWatermark(watermark);
  }

  @Override
  public void prepareSnapshotPreBarrier(long checkpoint) {
    flushUpTo(Long.MAX_VALUE);
  }

  private void flushUpTo(long time) {
    Map<Long, Map<String, long[]>> due = panes.headMap(time, true);
    due.forEach((pane, counts) -> counts.forEach((word, count) -> output.collect(new StreamRecord<>(Tuple2.of(word, count[0]), pane))));
    due.clear();
  }
}
