package weir.peers;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.apache.storm.Config;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;
import org.apache.storm.utils.TupleUtils;

final class Bolts {
  private Bolts() {}

  static final class Split extends BaseBasicBolt {
    @Override
    public void execute(Tuple line, BasicOutputCollector out) {
      for (String word : Words.of(line.getString(0))) {
        out.emit(new Values(word));
      }
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("word"));
    }
  }

  /** Emits the totals that have changed, once a second. */
  static final class Count extends BaseBasicBolt {
    private final Map<String, long[]> counts = new HashMap<>();
    private final Set<String> changed = new HashSet<>();

    @Override
    public void execute(Tuple tuple, BasicOutputCollector out) {
      if (TupleUtils.isTick(tuple)) {
        changed.forEach(word -> out.emit(new Values(word, Json.write(new Total(word, counts.get(word)[0])))));
        changed.clear();
      } else {
        counts.computeIfAbsent(tuple.getString(0), word -> new long[1])[0]++;
        changed.add(tuple.getString(0));
      }
    }

    @Override
    public Map<String, Object> getComponentConfiguration() {
      return Map.of(Config.TOPOLOGY_TICK_TUPLE_FREQ_SECS, 1);
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
      declarer.declare(new Fields("key", "message"));
    }
  }
}
