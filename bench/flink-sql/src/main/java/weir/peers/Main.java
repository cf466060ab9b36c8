package weir.peers;

import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;

/** Usage: FILE.sql STATE-DIR COMMIT-MILLISECONDS. No string in the file may hold ; or --. */
public final class Main {
  public static void main(String[] args) throws Exception {
    TableEnvironment tables = TableEnvironment.create(settings(args[1], args[2]));
    for (String statement : Files.readString(Path.of(args[0])).replaceAll("--.*", "").strip().split(";")) {
      tables.executeSql(statement).await();
    }
  }

  private static Configuration settings(String stateDir, String commitMillis) {
    Configuration config = new Configuration();
    config.setString("parallelism.default", String.valueOf(Runtime.getRuntime().availableProcessors()));
    config.setString("restart-strategy.type", "none");
    config.setString("rest.bind-address", "127.0.0.1");
    config.setString("table.local-time-zone", "UTC");

    config.setString("execution.checkpointing.interval", commitMillis + "ms");
    config.setString("execution.checkpointing.dir", "file://" + stateDir);
    config.setString("execution.checkpointing.incremental", "true");
    config.setString("state.backend.type", "rocksdb");
    config.setString("state.backend.rocksdb.use-bloom-filter", "true");
    config.setString("state.backend.rocksdb.timer-service.factory", "heap");
    config.setString("taskmanager.memory.managed.size", "512m");

    // Distinct aggregates are not split: that spreads a hot key over many cores, at more CPU a record.
    config.setString("pipeline.object-reuse", "true");
    config.setString("table.exec.mini-batch.enabled", "true");
    config.setString("table.exec.mini-batch.allow-latency", "2s");
    config.setString("table.exec.mini-batch.size", "50000");
    config.setString("table.optimizer.agg-phase-strategy", "TWO_PHASE");
    return config;
  }
}
