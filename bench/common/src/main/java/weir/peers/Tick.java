package weir.peers;

/** BargainIndex's input. */
public record Tick(String symbol, long ts, String type, double price, long size) {
  private static final long DAY = 86_400_000;
  private static final double UNITS = 10_000;

  public record Bargain(String symbol, long ts, double vwap, double ask, long size, double index) {}

  private long units() {
    return Math.round(price * UNITS);
  }

  /** Returns a symbol's day (start, volume, turnover) after this tick, or null if it is as before. */
  public long[] applyTo(long[] day) {
    long start = ts - ts % DAY;
    if (!type.equals("trade") || units() <= 0 || size <= 0 || day != null && start < day[0]) {
      return null;
    }
    if (day == null || start > day[0]) {
      return new long[] {start, size, Math.multiplyExact(units(), size)};
    }
    return new long[] {start, day[1] + size, Math.addExact(day[2], Math.multiplyExact(units(), size))};
  }

  /** Returns null unless this is a quote below the day's average price. */
  public Bargain bargainOn(long[] day) {
    if (!type.equals("quote") || units() <= 0 || size <= 0 || day == null || day[0] != ts - ts % DAY
        || Math.multiplyExact(units(), day[1]) >= day[2]) {
      return null;
    }
    double vwap = (double) day[2] / day[1] / UNITS, ask = units() / UNITS;
    return new Bargain(symbol, ts, vwap, ask, size, Math.exp(Math.min(vwap - ask, 600)) * size);
  }
}
