// The language of a text, as far as its script tells. Fonts and line breaks depend on it.

const EAST_ASIAN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}]/gu;
const LATIN_WORD = /[a-z]+/gi;

/** Null unless most of the text is Chinese, Japanese or Korean. A word weighs two characters. */
export function languageOf(text) {
  const characters = text.match(EAST_ASIAN)?.length;
  if (!characters || characters < 2 * (text.match(LATIN_WORD)?.length ?? 0)) return null;
  if (/[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text)) return "ja";
  return /\p{sc=Hangul}/u.test(text) ? "ko" : "zh";
}
