#include "tests/fuzz/mutation.h"

#include <array>
#include <cctype>
#include <vector>

namespace redtune::test {
namespace {

constexpr std::array kNumbers = {"0",
                                 "1",
                                 "-1",
                                 "2",
                                 "3",
                                 "17",
                                 "65",
                                 "1025",
                                 "65536",
                                 "0.5",
                                 "1e300",
                                 "2147483647",
                                 "2147483648",
                                 "4294967296",
                                 "4611686018427387904",
                                 "9223372036854775807",
                                 "-9223372036854775807",
                                 "-9223372036854775808",
                                 "18446744073709551615"};

bool is_in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }
bool is_number(std::string_view piece) { return piece[0] >= '0' && piece[0] <= '9'; }

/// Every word, number, other character and bracketed run.
std::vector<std::string_view> pieces_of(std::string_view text) {
  std::vector<std::string_view> pieces;
  std::vector<size_t> open;
  for (size_t at = 0, end = 1; at < text.size(); at = end++) {
    while (is_in_word(text[at]) && end < text.size() && is_in_word(text[end])) ++end;
    const char c = text[at];
    if (c == '(' || c == '[' || c == '{') {
      open.push_back(at);
    } else if ((c == ')' || c == ']' || c == '}') && !open.empty()) {
      pieces.push_back(text.substr(open.back(), end - open.back()));
      open.pop_back();
    } else if (c != ' ' && c != '"') {
      pieces.push_back(text.substr(at, end - at));
    }
  }
  return pieces;
}

/// A piece that `suits`, if a few draws find one.
template <class Test>
std::string_view draw(const std::vector<std::string_view>& pieces, Random& random, Test suits) {
  std::string_view piece = pieces[pick(random, pieces.size())];
  for (int i = 0; i < 20 && !suits(piece); ++i) piece = pieces[pick(random, pieces.size())];
  return piece;
}

}  // namespace

std::string mutated(std::string_view text, std::string_view donor, Random& random) {
  const std::vector<std::string_view> own = pieces_of(text);
  const std::vector<std::string_view> others = pieces_of(donor);
  if (own.empty() || others.empty()) return std::string(donor);
  const size_t way = pick(random, 8);
  const std::string_view piece = draw(own, random, [&](auto p) { return way > 2 || is_number(p); });
  const auto is_alike = [&](std::string_view p) {
    return is_in_word(piece[0]) ? is_in_word(p[0])
                                : !is_in_word(p[0]) && (p.size() > 1) == (piece.size() > 1);
  };
  std::string replacement;
  if (way <= 2)
    replacement = kNumbers.at(pick(random, kNumbers.size()));
  else if (way <= 5)
    replacement = draw(others, random, is_alike);
  else if (way == 6)
    replacement = fmt::format("{0},{0}", piece);
  return std::string(text).replace(piece.data() - text.data(), piece.size(), replacement);
}

}  // namespace redtune::test
