package weir.peers;

/** Top-K's input. */
public record Post(long ts, String text) {
  public long pane() {
    return ts - ts % Ranking.HOP;
  }
}
