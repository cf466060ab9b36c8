package weir.peers;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The commonest words of one window. */
public record Ranking(long start, long end, List<Total> top) {
  public static final long WINDOW = 10_000, HOP = 2_000, GRACE = 30_000;
  private static final int K = 5;
  private static final Comparator<Total> ORDER =
      Comparator.comparingLong(Total::count).reversed().thenComparing(Total::word);

  public static Ranking from(long start) {
    return new Ranking(start, start + WINDOW, new ArrayList<>());
  }

  /** Reports whether the word is among the best so far. */
  public boolean offer(String word, long count) {
    if (top.size() == K && count < top.get(K - 1).count()) {
      return false;
    }
    Total total = new Total(word, count);
    top.add(total);
    top.sort(ORDER);
    return top.size() <= K || top.remove(K) != total;
  }
}
