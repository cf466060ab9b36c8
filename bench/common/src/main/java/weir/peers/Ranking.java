package weir.peers;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The commonest words of one window. */
public record Ranking(long start, long end, List<Total> top) {
  public static final long WINDOW = 10_000, HOP = 2_000, GRACE = 30_000;
  public static final int K = 5;
  private static final Comparator<Total> ORDER =
      Comparator.comparingLong(Total::count).reversed().thenComparing(Total::word);

  public static Ranking from(long start) {
    return new Ranking(start, start + WINDOW, new ArrayList<>());
  }

  /** Keeps the word if it is among the best so far. */
  public void offer(String word, long count) {
    if (top.size() == K && count < top.get(K - 1).count()) {
      return;
    }
    top.add(new Total(word, count));
    top.sort(ORDER);
    if (top.size() > K) {
      top.remove(K);
    }
  }
}
