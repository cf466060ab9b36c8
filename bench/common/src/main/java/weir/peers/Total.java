package weir.peers;

/** A word and its count. */
public record Total(String word, long count) {}
