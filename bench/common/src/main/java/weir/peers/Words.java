package weir.peers;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The tokens of Weir's apps, with the same short way for lower-case ASCII. */
public final class Words {
  private Words() {}

  public static List<String> of(String text) {
    List<String> words = new ArrayList<>();
    int start = 0;
    for (int i = 0; i <= text.length(); i++) {
      char c = i < text.length() ? text.charAt(i) : ' ';
      if (c >= 0x80 || c >= 'A' && c <= 'Z') {
        return ofAnyText(text);
      }
      if (!(c >= 'a' && c <= 'z' || c >= '0' && c <= '9')) {
        if (i > start) {
          words.add(text.substring(start, i));
        }
        start = i + 1;
      }
    }
    return words;
  }

  private static List<String> ofAnyText(String text) {
    String plain = Normalizer.normalize(text, Normalizer.Form.NFC).toLowerCase(Locale.ROOT);
    List<String> words = new ArrayList<>(List.of(plain.split("[^\\p{L}\\p{M}\\p{Nd}]+")));
    words.remove("");
    return words;
  }
}
